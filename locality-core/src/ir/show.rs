//! The IR as short text, for messages and tests. It is not C: only `emit` writes that.

use super::{Argument, BinaryOp, Expr, ExprKind, Program, Scalar, Stmt, StmtKind, UnaryOp};

const TIGHTEST: u8 = 9;

/// The sign of an infix operator and how tightly it binds.
fn infix(op: BinaryOp, is_bool: bool) -> Option<(&'static str, u8)> {
    use BinaryOp::*;
    Some(match op {
        Or if is_bool => ("||", 1),
        And if is_bool => ("&&", 2),
        Eq => ("==", 3),
        Ne => ("!=", 3),
        Lt => ("<", 3),
        Le => ("<=", 3),
        Or => ("|", 4),
        Xor => ("^", 4),
        And => ("&", 5),
        Shl => ("<<", 6),
        Shr => (">>", 6),
        Add => ("+", 7),
        Sub => ("-", 7),
        Mul => ("*", 8),
        Div | FloorDiv => ("/", 8),
        Rem | FloorMod => ("%", 8),
        _ => return None,
    })
}

struct Printer<'a> {
    program: &'a Program,
    is_for_users: bool,
}

impl Printer<'_> {
    fn within(&self, expr: &Expr, outer: u8) -> String {
        let program = self.program;
        if let Some(name) = self.is_for_users.then(|| program.name_in_source(expr)).flatten() {
            return name;
        }
        let bracket = |text: String, own: u8| if own < outer { format!("({text})") } else { text };
        let call = |name: &str| {
            let mut operands = Vec::new();
            expr.for_each_operand(&mut |operand| operands.push(self.within(operand, 0)));
            format!("{}({})", name.to_lowercase(), operands.join(", "))
        };
        match expr.kind() {
            ExprKind::Int(value) => value.to_string(),
            ExprKind::Float(bits) => format!("{:?}", f64::from_bits(*bits)),
            ExprKind::Var(var) => program[*var].name.clone(),
            ExprKind::Load(buffer, offset) => {
                format!("{}[{}]", program[*buffer].name, self.within(offset, 0))
            }
            ExprKind::Begin(buffer) => format!("{}.begin()", program[*buffer].name),
            ExprKind::End(buffer) => format!("{}.len()", program[*buffer].name),
            ExprKind::Present(buffer) => format!("{}.is_some()", program[*buffer].name),
            ExprKind::Address(buffer) => format!("&{}", program[*buffer].name),
            ExprKind::Unary(UnaryOp::Neg, operand) => format!("-{}", self.within(operand, TIGHTEST)),
            ExprKind::Unary(UnaryOp::Not, operand) => format!("!{}", self.within(operand, TIGHTEST)),
            ExprKind::Unary(op, _) => call(&format!("{op:?}")),
            ExprKind::Binary(op, left, right) => match infix(*op, left.scalar() == Scalar::Bool) {
                Some((sign, own)) => {
                    let (left, right) = (self.within(left, own), self.within(right, own + 1));
                    bracket(format!("{left} {sign} {right}"), own)
                }
                None => call(&format!("{op:?}")),
            },
            ExprKind::Cast(operand) if operand.scalar().is_integer() && expr.scalar().is_integer() => {
                self.within(operand, outer)
            }
            ExprKind::Cast(_) => call(expr.scalar().name()),
            ExprKind::Select(condition, then, otherwise) => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|part| self.within(part, 1));
                bracket(format!("{condition} ? {then} : {otherwise}"), 0)
            }
            ExprKind::Call(name, _) => call(name),
            ExprKind::Lane(vector, lane) => format!("{}.{lane}", self.within(vector, TIGHTEST)),
            ExprKind::Shuffle(_, _, lanes) => format!("{}{lanes:?}", call("shuffle")),
            ExprKind::Advance(_, _, size) => call(&format!("advance{size}")),
            ExprKind::Distance(_, _, size) => call(&format!("distance{size}")),
            ExprKind::Bitcast(_) => call("bitcast"),
            ExprKind::Splat(_) => call("splat"),
            ExprKind::Vector(_) => call("vector"),
            ExprKind::Masked(..) => call("masked"),
            ExprKind::AnyLane(_) => call("any"),
            ExprKind::CountLanes(_) => call("count"),
            ExprKind::Compress(..) => call("compress"),
            ExprKind::Lookup(..) => call("lookup"),
            ExprKind::Pack(..) => call("pack"),
            ExprKind::ElementAddress(buffer, offset) => {
                format!("&{}[{}]", program[*buffer].name, self.within(offset, 0))
            }
            ExprKind::Null => call("null"),
            ExprKind::AddressBits(_) => call("address"),
            ExprKind::BytesHeld(_) => call("bytes_held"),
            ExprKind::MemberArray(..) => call("member_array"),
            ExprKind::Member(..) => call("member"),
            ExprKind::Recalled(..) => call("recalled"),
            ExprKind::Peek(_) => call("peek"),
            ExprKind::Deref(_) => call("deref"),
        }
    }
}

impl Program {
    /// An expression without its integer conversions.
    pub fn show(&self, expr: &Expr) -> String {
        Printer { program: self, is_for_users: false }.within(expr, 0)
    }

    /// The same with the names that the user wrote, which may not tell two variables apart.
    pub fn describe(&self, expr: &Expr) -> String {
        Printer { program: self, is_for_users: true }.within(expr, 0)
    }

    /// Statements, one a line, with their blocks indented.
    pub fn show_block(&self, block: &[Stmt]) -> String {
        let mut text = String::new();
        for stmt in block {
            text += &format!("{}\n", self.show_head(stmt));
            for (position, inner) in stmt.blocks().into_iter().enumerate() {
                if position == 1 && !inner.is_empty() {
                    text += "else\n";
                }
                text.extend(self.show_block(inner).lines().map(|line| format!("  {line}\n")));
            }
        }
        text
    }

    /// A statement without its blocks.
    pub fn show_head(&self, stmt: &Stmt) -> String {
        let exprs: Vec<String> = stmt.exprs().into_iter().map(|expr| self.show(expr)).collect();
        let list = exprs.join(", ");
        let name = |buffer: Option<super::BufferId>| buffer.map_or("null", |buffer| &self[buffer].name);
        match &stmt.kind {
            StmtKind::Assign(var, _) => format!("{} = {list}", self[*var].name),
            StmtKind::Store { buffer, .. } => {
                format!("{}[{}] = {}", self[*buffer].name, exprs[0], exprs[1..].join(" where "))
            }
            StmtKind::If { .. } => format!("if {list}"),
            StmtKind::For(counted) => {
                let step = if counted.step == 1 { String::new() } else { format!(" by {}", counted.step) };
                format!("for {} in {}..{}{step}", self[counted.var].name, exprs[0], exprs[1])
            }
            StmtKind::Loop(_) => "loop".to_owned(),
            StmtKind::Labelled(label, _) => format!("block {}", label.0),
            StmtKind::Exit(label) => format!("exit {}", label.0),
            StmtKind::Return(_) => format!("return {list}").trim_end().to_owned(),
            StmtKind::Call { function, arguments, results } => {
                let arguments = arguments.iter().map(|argument| match argument {
                    Argument::Value(value) => self.show(value),
                    Argument::Buffer(buffer) => name(*buffer).to_owned(),
                });
                let results: String = results.iter().map(|var| format!("{} = ", self[*var].name)).collect();
                format!("{results}{}({})", self[*function].name, arguments.collect::<Vec<_>>().join(", "))
            }
            StmtKind::Check(_, fault) => format!("check {} else {:?}", exprs[0], fault.kind),
            StmtKind::Require(..) => format!("require {list}"),
            StmtKind::Allocate { buffer, .. } => format!("allocate {}[{list}]", self[*buffer].name),
            StmtKind::Free(buffer) => format!("free {}", self[*buffer].name),
            StmtKind::Bind { alias, target, .. } => {
                format!("bind {} to {} {list}", self[*alias].name, name(*target)).trim_end().to_owned()
            }
            StmtKind::Prefetch { buffer, .. } => format!("prefetch {}[{list}]", self[*buffer].name),
            StmtKind::Print { format, .. } => format!("print {format:?} {list}"),
            StmtKind::CallOriginal => "call the original".to_owned(),
            StmtKind::StoreThrough { .. } => format!("store({list})"),
            StmtKind::CopyBytes { .. } => format!("copy({list})"),
            StmtKind::FillBytes { .. } => format!("fill({list})"),
            StmtKind::FreePointer(_) => format!("free({list})"),
        }
    }
}
