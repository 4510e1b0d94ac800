//! Storage that is found in a table of blocks. A buffer that may hold some also has the table and
//! the number of its block.

use super::Emitter;
use super::function::Field;
use super::prelude::scalar_name;
use crate::ir::{BufferId, BufferKind, Expr, FaultKind, Loc};

impl Emitter<'_> {
    pub fn may_be_in_table(&self, buffer: BufferId) -> bool {
        self.program.targets(buffer).iter().any(|target| self.program[*target].kind.is_in_table())
    }

    pub fn table_fields(&mut self, buffer: BufferId) -> Vec<Field> {
        if !self.may_be_in_table(buffer) {
            return Vec::new();
        }
        self.prelude.has_blocks = true;
        let fields = [("lc_blocks *", "blocks"), ("int64_t", "member")];
        fields.map(|(ty, suffix)| (ty.to_owned(), self.part(buffer, suffix))).to_vec()
    }

    /// The values of those fields of an alias when it stands for `target`.
    pub fn bound_table_fields(&mut self, alias: BufferId, target: Option<BufferId>) -> Vec<String> {
        match target.filter(|target| self.may_be_in_table(*target)) {
            _ if !self.may_be_in_table(alias) => Vec::new(),
            Some(target) => self.table_fields(target).into_iter().map(|(_, name)| name).collect(),
            None => vec!["NULL".to_owned(), "0".to_owned()],
        }
    }

    /// The values of all fields of a parameter whose table is in `word`.
    pub fn unpacked_table(&mut self, buffer: BufferId, word: &str) -> [String; 4] {
        let (number, element) = (buffer.number(), scalar_name(self.program[buffer].element));
        let member = format!("lc_member_of({word}.p, {number}, {number})");
        let [start, length] = match self.program[buffer].kind {
            BufferKind::Kept => {
                [format!("{member}.start"), format!("lc_member_length({member}, sizeof({element}))")]
            }
            _ => ["NULL".to_owned(), "0".to_owned()],
        };
        [start, length, format!("{word}.p"), number.to_string()]
    }

    pub fn bind_member(&mut self, alias: BufferId, family: BufferId, number: &Expr) {
        let (number, blocks) = (self.loose(number), self.part(family, "blocks"));
        let (pointer, end, member) = (self.pointer(alias), self.end(alias), self.part(alias, "member"));
        self.open("");
        self.line(format!("const int64_t lc_number = {number};"));
        self.line(format!(
            "const lc_member lc_found = lc_member_of({blocks}, lc_number, {});",
            family.number()
        ));
        self.bind(alias, Some(family));
        self.line(format!("{pointer} = lc_found.start;"));
        self.line(format!("{end} = lc_member_length(lc_found, sizeof *{pointer});"));
        self.line(format!("{member} = lc_found.start ? lc_number : 0;"));
        self.close();
    }

    /// Allocates a block of the length that `buffer` has been given.
    pub fn keep(&mut self, buffer: BufferId, loc: Loc) {
        let (pointer, end, blocks) = (self.pointer(buffer), self.end(buffer), self.part(buffer, "blocks"));
        let family = buffer.number();
        let number = if self.program[buffer].kind == BufferKind::Kept { family } else { 0 };
        self.line(format!("{pointer} = lc_keep({blocks}, {number}, {family}, {end}, sizeof *{pointer});"));
        self.fail_if(&format!("!{pointer}"), FaultKind::Allocation, &self.program[buffer].name, loc);
    }

    /// Frees the storage of `buffer`, which is in a table.
    pub fn free_block(&mut self, buffer: BufferId, loc: Loc) {
        let (blocks, member) = (self.part(buffer, "blocks"), self.part(buffer, "member"));
        let refused = format!("!{blocks}->release({blocks}, (uint32_t){member})");
        self.fail_if(&refused, FaultKind::InvalidPointer, &self.program[buffer].name, loc);
        for holder in self.holders(buffer).into_iter().chain([buffer]) {
            if self.may_be_in_table(holder) {
                let (its_member, end) = (self.part(holder, "member"), self.end(holder));
                let is_same =
                    if holder == buffer { String::new() } else { format!("if ({its_member} == {member}) ") };
                self.line(format!("{is_same}{end} = 0;"));
            }
        }
    }
}
