//! Printing to `stdout` and `stderr`. Each value is converted to the type that its format states.

use lang_c::ast::Expression;

use super::Outcome;
use crate::diagnostic::Result;
use crate::ir::{Expr, Scalar, StmtKind};
use crate::lower::expr::Ast;
use crate::lower::state::Lowerer;
use crate::lower::value::Value;

/// Output that is gathered into one `Print`.
struct Output {
    to_stderr: bool,
    format: Vec<u8>,
    values: Vec<Expr>,
}

impl<'a> Lowerer<'a> {
    pub(super) fn print_call(&mut self, name: &str, arguments: &'a [Ast]) -> Outcome<'a> {
        use std::slice::from_ref;
        let (to_stderr, format, values) = match (name, arguments) {
            ("printf", [format, values @ ..]) | ("__printf_chk", [_, format, values @ ..]) => {
                (false, self.format(format)?, values)
            }
            ("fprintf", [stream, format, values @ ..])
            | ("__fprintf_chk", [stream, _, format, values @ ..]) => {
                (self.is_stderr(stream)?, self.format(format)?, values)
            }
            ("puts", [_]) => (false, b"%s\n".to_vec(), arguments),
            ("perror", [_]) => (true, b"%s\n".to_vec(), arguments),
            ("putchar", [_]) => (false, b"%c".to_vec(), arguments),
            // The values in a `va_list` are not kept, so the format is printed as it stands.
            ("vprintf", [format, _]) => (false, b"%s".to_vec(), from_ref(format)),
            ("fputs", [text, stream]) | ("vfprintf", [stream, text, _]) => {
                (self.is_stderr(stream)?, b"%s".to_vec(), from_ref(text))
            }
            ("fputc" | "putc", [letter, stream]) => {
                (self.is_stderr(stream)?, b"%c".to_vec(), from_ref(letter))
            }
            ("fflush", [_]) => return Ok(Some(Value::int(0))),
            _ => return Ok(None),
        };
        let mut output = Output { to_stderr, format: Vec::new(), values: Vec::new() };
        let mut values = self.arguments(values)?.into_iter().zip(values);
        let mut rest = &format[..];
        while let Some((&byte, after)) = rest.split_first() {
            rest = match (byte, after) {
                (b'%', [b'%', after @ ..]) => {
                    output.format.extend(b"%%");
                    after
                }
                (b'%', _) => self.conversion(after, &mut values, &mut output)?,
                _ => {
                    output.format.push(byte);
                    after
                }
            };
        }
        self.flush(&mut output);
        Ok(Some(Value::Void))
    }

    fn is_stderr(&self, stream: &Ast) -> Result<bool> {
        match &stream.node {
            Expression::Identifier(name) if matches!(&*name.node.name, "stderr" | "__stderrp") => Ok(true),
            Expression::Identifier(name) if matches!(&*name.node.name, "stdout" | "__stdoutp") => Ok(false),
            _ => self.unsupported("a stream other than `stdout` and `stderr`"),
        }
    }

    fn format(&self, format: &Ast) -> Result<Vec<u8>> {
        match &format.node {
            Expression::StringLiteral(pieces) => self.string_bytes(&pieces.node),
            _ => Err(self.refusal("a format that is not a string literal cannot be made safe").into()),
        }
    }

    /// Takes what follows a `%`, with its values, and gives the rest of the format.
    fn conversion<'f>(
        &mut self,
        text: &'f [u8],
        values: &mut impl Iterator<Item = (Value<'a>, &'a Ast)>,
        output: &mut Output,
    ) -> Result<&'f [u8]> {
        let span_of = |text: &[u8], set: &[u8]| text.iter().take_while(|byte| set.contains(byte)).count();
        let (flags, text) = text.split_at(span_of(text, b"-+ #0123456789.*"));
        let (length, text) = text.split_at(span_of(text, b"hljzt"));
        let mut next =
            |this: &Self| values.next().map_or_else(|| this.fail("the format needs more arguments"), Ok);
        for _ in flags.iter().filter(|flag| **flag == b'*') {
            let width = self.number_as(next(self)?.0, Scalar::I32)?;
            output.values.push(width);
        }
        let bytes = match length {
            b"l" => self.target.layout.long_bytes,
            b"z" | b"t" => self.target.layout.pointer_bytes,
            b"ll" | b"j" => 8,
            _ => 4,
        };
        let integer_length = if bytes == 8 { b"ll" } else { &length[..span_of(length, b"h")] };
        let (scalar, length) = match text.first() {
            Some(b'd' | b'i') => (Scalar::integer(bytes, true), integer_length),
            Some(b'u' | b'o' | b'x' | b'X') => (Scalar::integer(bytes, false), integer_length),
            Some(b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A') => (Scalar::F64, &b""[..]),
            Some(b'c') => (Scalar::I32, &b""[..]),
            Some(b's') if flags.is_empty() && length.is_empty() => {
                self.print_string(next(self)?, output)?;
                return Ok(&text[1..]);
            }
            _ => return self.unsupported("a conversion in this format"),
        };
        output.values.push(self.number_as(next(self)?.0, scalar)?);
        output.format.extend([b"%", flags, length, &text[..1]].concat());
        Ok(&text[1..])
    }

    /// A literal joins the format. Any other string is printed by a loop, whose reads are checked.
    fn print_string(&mut self, (value, node): (Value<'a>, &'a Ast), output: &mut Output) -> Result<()> {
        if let Expression::StringLiteral(pieces) = &node.node {
            for byte in self.string_bytes(&pieces.node)?.into_iter().take_while(|byte| *byte != 0) {
                output.format.extend(std::iter::repeat_n(byte, 1 + usize::from(byte == b'%')));
            }
            return Ok(());
        }
        self.flush(output);
        self.call_defined(self.written_in_c("print_string")?, vec![value, Value::int(output.to_stderr)])
            .map(drop)
    }

    fn flush(&mut self, output: &mut Output) {
        let text = std::mem::take(&mut output.format);
        if !text.is_empty() {
            let (format, values) =
                (String::from_utf8_lossy(&text).into(), std::mem::take(&mut output.values));
            self.emit(StmtKind::Print { to_stderr: output.to_stderr, format, values });
        }
    }
}
