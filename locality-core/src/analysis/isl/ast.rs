//! Loop generation, with isl's tree copied out as plain data.

use std::ffi::{CStr, c_int};

use super::{Answer, Failure, Isl, Raw};
use crate::ir::{BinaryOp, Expr, Scalar, UnaryOp};

/// A generated statement. The loop over position `k` of the schedule has the variable `ck`.
#[derive(Clone, Debug)]
pub enum Node {
    For {
        var: String,
        start: Term,
        condition: Term,
        step: Term,
        body: Box<Node>,
    },
    If {
        condition: Term,
        then: Box<Node>,
        otherwise: Box<Node>,
    },
    Block(Vec<Node>),
    /// One instance of a statement of the schedule.
    Run {
        name: String,
        arguments: Vec<Term>,
    },
}

/// A generated expression.
#[derive(Clone, Debug)]
pub enum Term {
    Int(i64),
    Name(String),
    /// An `isl_ast_expr_op_type` and its operands.
    Operation(c_int, Vec<Term>),
}

/// `isl_ast_expr_op_type`, in order, as far as loop generation uses it.
const OPERATIONS: [&str; 22] = [
    "and", "and", "or", "or", "max", "min", "neg", "+", "-", "*", "/", "/", "/", "%", "%", "?", "?", "==",
    "<=", "<", ">=", ">",
];

impl Isl {
    /// Loops that run each instance in the domain of `schedule` in the order of its range.
    /// `context` is what holds of the parameters, and `options` says which loops to separate.
    pub fn generate(&self, schedule: &str, context: &str, options: &str) -> Answer<Node> {
        let call = self.call;
        // SAFETY, here and below: as in the parent module.
        unsafe {
            let build = (call.ast_build_from_context)(self.read(call.set_read_from_str, context));
            let build = (call.ast_build_set_options)(build, self.read(call.union_map_read_from_str, options));
            let build = self.own(build, call.ast_build_free);
            let schedule = self.read(call.union_map_read_from_str, schedule);
            self.node((call.ast_build_node_from_schedule_map)(build.raw, schedule))
        }
    }

    /// Takes a node.
    fn node(&self, node: Raw) -> Answer<Node> {
        let call = self.call;
        let owned = self.own(node, call.ast_node_free);
        let term = |get: unsafe extern "C" fn(Raw) -> Raw| self.term(unsafe { get(owned.raw) });
        let child =
            |get: unsafe extern "C" fn(Raw) -> Raw| self.node(unsafe { get(owned.raw) }).map(Box::new);
        Ok(match unsafe { (call.ast_node_get_type)(node) } {
            1 => Node::For {
                var: term(call.ast_node_for_get_iterator)?.into_name()?,
                start: term(call.ast_node_for_get_init)?,
                condition: term(call.ast_node_for_get_cond)?,
                step: term(call.ast_node_for_get_inc)?,
                body: child(call.ast_node_for_get_body)?,
            },
            2 => Node::If {
                condition: term(call.ast_node_if_get_cond)?,
                then: child(call.ast_node_if_get_then)?,
                otherwise: match self.truth(unsafe { (call.ast_node_if_has_else)(node) })? {
                    true => child(call.ast_node_if_get_else)?,
                    false => Box::new(Node::Block(Vec::new())),
                },
            },
            3 => {
                let list =
                    self.own(unsafe { (call.ast_node_block_get_children)(node) }, call.ast_node_list_free);
                let count = self.count(unsafe { (call.ast_node_list_n_ast_node)(list.raw) })?;
                let nodes =
                    count.map(|at| self.node(unsafe { (call.ast_node_list_get_ast_node)(list.raw, at) }));
                Node::Block(nodes.collect::<Answer<_>>()?)
            }
            5 => match term(call.ast_node_user_get_expr)? {
                Term::Operation(_, mut arguments) => {
                    Node::Run { name: arguments.remove(0).into_name()?, arguments }
                }
                _ => return Err(Failure::Unsupported),
            },
            _ => return Err(self.failure()),
        })
    }

    /// Takes an expression.
    fn term(&self, expr: Raw) -> Answer<Term> {
        let call = self.call;
        let owned = self.own(expr, call.ast_expr_free);
        Ok(match unsafe { (call.ast_expr_get_type)(owned.raw) } {
            0 => {
                let count = self.count(unsafe { (call.ast_expr_get_op_n_arg)(expr) })?;
                let operands = count.map(|at| self.term(unsafe { (call.ast_expr_get_op_arg)(expr, at) }));
                Term::Operation(
                    unsafe { (call.ast_expr_get_op_type)(expr) },
                    operands.collect::<Answer<_>>()?,
                )
            }
            1 => {
                let id = self.own(unsafe { (call.ast_expr_get_id)(expr) }, call.id_free);
                let name = unsafe { (call.id_get_name)(id.raw).as_ref() }.ok_or_else(|| self.failure())?;
                Term::Name(unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned())
            }
            2 => Term::Int(
                self.integer(unsafe { (call.ast_expr_get_val)(expr) })?.ok_or(Failure::Unsupported)?,
            ),
            _ => return Err(self.failure()),
        })
    }

    fn count(&self, size: c_int) -> Answer<std::ops::Range<c_int>> {
        self.truth(size).map(|_| 0..size)
    }
}

impl Node {
    /// The name of each statement that runs in here.
    pub fn statements(&self) -> Vec<&str> {
        match self {
            Node::For { body, .. } => body.statements(),
            Node::If { then, otherwise, .. } => [then.statements(), otherwise.statements()].concat(),
            Node::Block(nodes) => nodes.iter().flat_map(Node::statements).collect(),
            Node::Run { name, .. } => vec![name],
        }
    }
}

impl Term {
    fn into_name(self) -> Answer<String> {
        if let Term::Name(name) = self { Ok(name) } else { Err(Failure::Unsupported) }
    }

    /// This term in the IR, with `value_of` each name.
    pub fn to_expr(&self, value_of: &dyn Fn(&str) -> Option<Expr>) -> Answer<Expr> {
        let (code, operands) = match self {
            Term::Int(value) => return Ok(Expr::index(*value)),
            Term::Name(name) => return value_of(name).ok_or(Failure::Unsupported),
            Term::Operation(code, operands) => (*code as usize, operands),
        };
        let mut operands = operands.iter().map(|term| term.to_expr(value_of)).collect::<Answer<Vec<_>>>()?;
        let operation = *OPERATIONS.get(code).ok_or(Failure::Unsupported)?;
        match operation {
            ">=" | ">" => operands.reverse(),
            // isl writes a constant truth as a number.
            "and" | "or" => operands = operands.into_iter().map(truth).collect(),
            _ => {}
        }
        let op = match (operation, &operands[..]) {
            ("neg", [operand]) => return Ok(Expr::unary(UnaryOp::Neg, operand.clone())),
            ("?", [condition, then, otherwise]) => {
                return Ok(Expr::select(truth(condition.clone()), then.clone(), otherwise.clone()));
            }
            ("and", _) => BinaryOp::And,
            ("or", _) => BinaryOp::Or,
            ("max", _) => BinaryOp::Max,
            ("min", _) => BinaryOp::Min,
            ("+", _) => BinaryOp::Add,
            ("-", _) => BinaryOp::Sub,
            ("*", _) => BinaryOp::Mul,
            ("/", _) => BinaryOp::FloorDiv,
            ("%", _) => BinaryOp::FloorMod,
            ("==", _) => BinaryOp::Eq,
            ("<=" | ">=", _) => BinaryOp::Le,
            ("<" | ">", _) => BinaryOp::Lt,
            _ => return Err(Failure::Unsupported),
        };
        operands.into_iter().reduce(|left, right| Expr::binary(op, left, right)).ok_or(Failure::Unsupported)
    }
}

fn truth(expr: Expr) -> Expr {
    expr.cast(Scalar::Bool)
}
