//! Turns loops into explicit vector code.

use crate::context::Context;
use crate::ir::Program;

pub fn vectorise(_program: &mut Program, _context: &mut Context) {}
