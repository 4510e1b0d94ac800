//! The escapes of C's string and character literals.

/// The bytes that the inside of a C string or character literal stands for.
pub fn unescape(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let Some(letter) = escape.chars().next() else { return bytes };
        let (digits, radix, most) = match letter {
            '0'..='7' => (escape, 8, 3),
            'x' => (&escape[1..], 16, usize::MAX),
            'u' => (&escape[1..], 16, 4),
            'U' => (&escape[1..], 16, 8),
            _ => {
                let control = "abtnvfr".find(letter).map(|position| char::from(7 + position as u8));
                let character = if letter == 'e' { '\x1b' } else { control.unwrap_or(letter) };
                bytes.extend(character.to_string().bytes());
                rest = &escape[letter.len_utf8()..];
                continue;
            }
        };
        let length = digits.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        let value = u32::from_str_radix(&digits[..length], radix).unwrap_or(0);
        match letter {
            'u' | 'U' => bytes.extend(char::from_u32(value).unwrap_or('?').to_string().bytes()),
            _ => bytes.push(value as u8),
        }
        rest = &digits[length..];
    }
    bytes.extend(rest.bytes());
    bytes
}
