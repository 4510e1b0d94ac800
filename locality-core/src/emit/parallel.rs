//! Loops that run on several threads.

use super::Emitter;
use super::function::call_like;
use super::uses::Uses;
use crate::ir::{Binding, For, Loc, LoopMode, Scalar};

impl Emitter<'_> {
    /// Moves a loop into a function that runs a range of its iterations, and has threads call that.
    pub fn parallel_loop(&mut self, counted: &For, loc: Loc) {
        (self.prelude.has_heap, self.prelude.has_threads) = (true, true);
        let name = self.names.fresh(&format!("loop_{}", self.program[counted.var].name));
        let outside = Uses::outside(self.program, &counted.body, &[Binding::Var(counted.var)]).bindings();
        let fields = self.all_fields(&outside);
        let members: Vec<String> = fields.iter().map(|(_, name)| name.clone()).collect();

        let [start, end] = ["lc_first", "lc_last"].map(|name| Self::verbatim(name, Scalar::Index.into()));
        let range = [For { start, end, mode: LoopMode::Plain, ..counted.clone() }.at(loc)];
        let (text, needs) = self.body(&range, &outside, None, |_| {});
        let common = ["lc_context *context", "lc_heap *heap", "int64_t lc_first", "int64_t lc_last"];
        let parameters = [common.map(str::to_owned).to_vec(), self.parameters(&outside)].concat();
        let head = call_like(&format!("LC_INLINE int lc_{name}"), &parameters, "");
        self.definitions.push(format!("{head} {text}"));

        self.struct_of(&format!("lc_{name}_shared"), &fields);
        let arguments = ["context", "heap", "first", "last"].map(str::to_owned).into_iter();
        let arguments: Vec<String> =
            arguments.chain(members.iter().map(|name| format!("shared->{name}"))).collect();
        let call = self.finished(call_like(&format!("lc_{name}"), &arguments, "    "), needs);
        self.definitions.push(format!(
            "static int lc_{name}_part(lc_context *context, lc_heap *heap, const void *data, int64_t first, int64_t last) {{\n    \
             const lc_{name}_shared *shared = data;\n    return {call};\n}}\n"
        ));

        let (start, end, context) = (self.loose(&counted.start), self.loose(&counted.end), self.context());
        self.open("");
        self.line(format!("const lc_{name}_shared lc_data = {{{}}};", members.join(", ")));
        let step = counted.step;
        self.line(format!(
            "int status = lc_parallel({context}, lc_{name}_part, &lc_data, {start}, {end}, {step});"
        ));
        self.line(format!("if (LC_UNLIKELY(status)) {}", self.leave("status")));
        self.close();
    }
}
