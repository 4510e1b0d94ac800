//! Printing to `stdout` and `stderr`. Each value is converted to the type that its format states.

use lang_c::ast::Expression;

use super::Outcome;
use crate::diagnostic::Result;
use crate::ir::{Expr, Scalar, StmtKind};
use crate::lower::expr::Ast;
use crate::lower::state::Lowerer;
use crate::lower::types::VA_LIST;
use crate::lower::value::Value;

const FOREIGN_LIST: &str = "a `va_list` that is not a parameter or this function's own";

/// Output that is gathered into one `Print`.
struct Output {
    to_stderr: bool,
    format: Vec<u8>,
    values: Vec<Expr>,
}

impl<'a> Lowerer<'a> {
    pub(super) fn print_call(&mut self, name: &str, arguments: &'a [Ast]) -> Outcome<'a> {
        let (stream, format, values) = match (name, arguments) {
            ("printf" | "vprintf", [_, ..]) => (None, None, arguments),
            ("__printf_chk" | "__vprintf_chk", [_, values @ ..]) => (None, None, values),
            ("fprintf" | "vfprintf", [stream, values @ ..])
            | ("__fprintf_chk" | "__vfprintf_chk", [stream, _, values @ ..]) => (Some(stream), None, values),
            ("puts", [_]) => (None, Some("%s\n"), arguments),
            ("putchar", [_]) => (None, Some("%c"), arguments),
            ("fputs", [_, stream]) => (Some(stream), Some("%s"), &arguments[..1]),
            ("fputc" | "putc", [_, stream]) => (Some(stream), Some("%c"), &arguments[..1]),
            ("perror", [_]) => return self.print_error(arguments).map(Some),
            ("fflush", [_]) => return Ok(Some(Value::int(0))),
            _ => return Ok(None),
        };
        let to_stderr = stream.map_or(Ok(false), |stream| self.is_stderr(stream))?;
        let mut values = self.arguments(values)?.into_iter();
        let format = match format {
            Some(format) => format.as_bytes().to_vec(),
            None => {
                let text = self.pointer(values.next().unwrap_or(Value::Void))?.0;
                if name.trim_start_matches('_').starts_with('v') {
                    values = self
                        .frame
                        .variadic_values
                        .clone()
                        .map_or_else(|| self.unsupported(FOREIGN_LIST), Ok)?
                        .into_iter();
                }
                match self.constant_text(&text) {
                    Some(format) => format,
                    None if values.len() == 0 => {
                        return self.print_by_loop("print_format", text, to_stderr).map(Some);
                    }
                    None => {
                        return Err(self
                            .refusal("a format that is not a string literal cannot be made safe")
                            .into());
                    }
                }
            }
        };
        let mut output = Output { to_stderr, format: Vec::new(), values: Vec::new() };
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

    /// A `va_list` stands for its function's own values, so one that is read from memory may not be passed on.
    pub fn check_lists(&mut self, callee: &str, arguments: &'a [Ast]) -> Result<()> {
        if self.frame.variadic_values.is_none()
            || ["va_start", "va_end"].iter().any(|it| callee.ends_with(it))
        {
            return Ok(());
        }
        for argument in arguments {
            let is_named = matches!(argument.node, Expression::Identifier(_) | Expression::Call(_));
            if !is_named && self.type_of(argument)?.is_named(&[VA_LIST]) {
                return self.unsupported(FOREIGN_LIST);
            }
        }
        Ok(())
    }

    /// `perror`, whose message for `errno` is what the C library prints for `%m`.
    fn print_error(&mut self, arguments: &'a [Ast]) -> Result<Value<'a>> {
        let [label] = self.exactly("perror", arguments)?;
        self.call_defined(self.written_in_c("print_label")?, vec![label])?;
        self.flush(&mut Output { to_stderr: true, format: b"%m\n".to_vec(), values: Vec::new() });
        Ok(Value::Void)
    }

    fn is_stderr(&self, stream: &Ast) -> Result<bool> {
        match &stream.node {
            // For any C library but glibc, `locality-build` has each stream stand for a call.
            Expression::Call(call) if call.node.arguments.is_empty() => self.is_stderr(&call.node.callee),
            Expression::Identifier(name) if matches!(&*name.node.name, "stderr" | "__lc_stderr") => Ok(true),
            Expression::Identifier(name) if matches!(&*name.node.name, "stdout" | "__lc_stdout") => Ok(false),
            _ => self.unsupported("a stream other than `stdout` and `stderr`"),
        }
    }

    /// Takes what follows a `%`, with its values, and gives the rest of the format.
    fn conversion<'f>(
        &mut self,
        text: &'f [u8],
        values: &mut impl Iterator<Item = Value<'a>>,
        output: &mut Output,
    ) -> Result<&'f [u8]> {
        let span_of = |text: &[u8], set: &[u8]| text.iter().take_while(|byte| set.contains(byte)).count();
        let (flags, text) = text.split_at(span_of(text, b"-+ #0123456789.*"));
        let (length, text) = text.split_at(span_of(text, b"hljzt"));
        let mut next =
            |this: &Self| values.next().map_or_else(|| this.fail("the format needs more arguments"), Ok);
        for _ in flags.iter().filter(|flag| **flag == b'*') {
            let width = self.number_as(next(self)?, Scalar::I32)?;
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
        output.values.push(self.number_as(next(self)?, scalar)?);
        output.format.extend([b"%", flags, length, &text[..1]].concat());
        Ok(&text[1..])
    }

    /// A literal joins the format.
    fn print_string(&mut self, value: Value<'a>, output: &mut Output) -> Result<()> {
        let (pointer, _) = self.pointer(value)?;
        let Some(text) = self.constant_text(&pointer) else {
            self.flush(output);
            return self.print_by_loop("print_string", pointer, output.to_stderr).map(drop);
        };
        for byte in text {
            output.format.extend(std::iter::repeat_n(byte, 1 + usize::from(byte == b'%')));
        }
        Ok(())
    }

    /// Prints a string that is known only at run time, with each of its reads checked.
    fn print_by_loop(&mut self, function: &'a str, text: Expr, to_stderr: bool) -> Result<Value<'a>> {
        let arguments = vec![Value::Pointer(text, self.char_type()), Value::int(to_stderr)];
        self.call_defined(self.written_in_c(function)?, arguments)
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
