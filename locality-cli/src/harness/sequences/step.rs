//! One call of a sequence: its guessed arguments, and the call itself on either side.

use std::ffi::c_void;

use locality_core::ir::{CType, Cell, Param, ParamKind, Scalar, State, Supply};

use super::super::reference::Reference;
use super::super::{Argument, Arguments, Buffer, Compiled, Placement, Random, call::call, element};
use super::Member;
use super::copies;
use super::memory::{Blocks, offset_of};

/// The most rows or entries that a table is given.
const MOST_ENTRIES: usize = 40;
/// The same for the elements of a slice.
pub const MOST_ELEMENTS: usize = 4_000_000;

/// How arguments are guessed.
pub struct Guess<'a> {
    pub size: usize,
    /// Whether every integer is `size`, rather than most.
    pub is_even: bool,
    pub most_elements: usize,
    pub set: &'a [(String, f64)],
}

pub enum Value {
    Word(u64),
    Slice(Buffer),
    Rows(Vec<Buffer>, Box<Blocks>),
}

impl Value {
    fn buffers(&self) -> &[Buffer] {
        match self {
            Value::Word(_) => &[],
            Value::Slice(buffer) => std::slice::from_ref(buffer),
            Value::Rows(rows, _) => rows,
        }
    }

    fn words(&mut self, param: &Param) -> Vec<u64> {
        match self {
            Value::Word(word) => vec![*word],
            Value::Slice(buffer) => [buffer.address() as u64, buffer.len() as u64][..param.words()].to_vec(),
            Value::Rows(_, table) => vec![table.word()],
        }
    }
}

/// The arguments of one call, in the order of [`Member::given`].
pub struct Step<'a> {
    pub member: &'a Member,
    values: Vec<Value>,
    /// The slices that `sizes` names, each with the bytes of its first element.
    stated: Vec<(usize, Vec<u8>)>,
}

impl<'a> Step<'a> {
    /// The same `random` gives the same arguments in other memory.
    pub fn guess(member: &'a Member, guess: &Guess, mut random: Random) -> Step<'a> {
        let (size, mut number) = (guess.size, |scalar: Scalar| match scalar {
            Scalar::Bool => random.below(2) as f64,
            _ if scalar.is_float() => random.between(-1.0, 1.0),
            _ if guess.is_even || random.below(2) == 0 => guess.size as f64,
            _ => random.pick(&[0.0, 0.0, 1.0, 1.0, 2.0, 3.0, 4.0]),
        });
        let stated =
            |name: &str| guess.set.iter().chain(&member.sizes).find(|(own, _)| own == name).map(|it| it.1);
        let largest =
            guess.set.iter().chain(&member.sizes).fold(size as f64, |most, (_, value)| most.max(*value));
        let length = (16.0 * largest * largest).clamp(256.0, guess.most_elements as f64) as usize;
        let mut value = |param: &Param| {
            let mut buffer = |ty: &CType, length: usize| {
                let mut buffer = Buffer::zeroed(ty, length, Placement::End);
                buffer.fill(1009, |scalar| stated(&param.name).unwrap_or_else(|| number(scalar)));
                buffer
            };
            match (&param.kind, param.scalar()) {
                (_, Some(scalar)) if param.name.ends_with(".len()") => {
                    Value::Word(element::encode(scalar, MOST_ENTRIES as f64))
                }
                (_, Some(scalar)) => Value::Word(element::encode(
                    scalar,
                    stated(&param.name).unwrap_or_else(|| number(scalar)),
                )),
                (ParamKind::Value(ty), _) => Value::Slice(buffer(ty, 1)),
                (ParamKind::Slice { element, .. }, _) => Value::Slice(buffer(element, length)),
                (ParamKind::Rows { element, .. }, _) => {
                    let rows = Vec::from_iter(
                        (0..MOST_ENTRIES).map(|row| buffer(element, 4 * largest as usize + row % 3)),
                    );
                    let table = Blocks::rows(&rows);
                    Value::Rows(rows, table)
                }
                (ParamKind::Permutation, _) => {
                    let mut table = Buffer::zeroed(&CType::Scalar(Scalar::U32), 4 * size, Placement::End);
                    let mut entries = (0..4 * size).rev();
                    table.fill(usize::MAX, |_| entries.next().unwrap_or(0) as f64);
                    Value::Slice(table)
                }
                (ParamKind::Raw { .. }, _) => unreachable!("only `unsafe` gives one"),
            }
        };
        let values: Vec<Value> = member.given.params.iter().map(&mut value).collect();
        let first_element = |(at, param): (usize, &Param)| match (stated(&param.name), &values[at]) {
            (Some(_), Value::Slice(slice)) => Some((at, slice.bytes()[..slice.element().bytes()].to_vec())),
            _ => None,
        };
        let stated = member.given.params.iter().enumerate().filter_map(first_element).collect();
        Step { member, values, stated }
    }

    /// Puts back each count that is passed by pointer, which the last call may have used up.
    pub fn restore_stated(&mut self) {
        for (at, bytes) in &self.stated {
            if let Value::Slice(slice) = &mut self.values[*at] {
                slice.bytes_mut()[..bytes.len()].copy_from_slice(bytes);
            }
        }
    }

    /// The scalar arguments, as text.
    pub fn show(&self) -> String {
        let scalars =
            self.member.given.params.iter().zip(&self.values).filter_map(|(param, value)| match value {
                Value::Word(word) => {
                    Some(format!("{}={}", param.name, element::show(param.scalar()?, *word)))
                }
                _ => None,
            });
        format!("({})", Vec::from_iter(scalars).join(", "))
    }

    /// Calls a build of the untouched C, whose state's pointer is kept in `state`.
    ///
    /// # Safety
    ///
    /// The safe function must have taken the same call after the same earlier ones.
    pub unsafe fn call_untouched(&mut self, build: Compiled, state: &mut *mut c_void, result: &Buffer) {
        let given = self.member.given.params.iter().zip(&mut self.values);
        let words = given.flat_map(|(param, value)| value.words(param)).chain([result.address() as u64]);
        // SAFETY: the caller's promise.
        unsafe { build(std::ptr::from_mut(state).cast(), Vec::from_iter(words).as_ptr()) };
    }

    /// A copy in the form that a reference takes.
    fn arguments(&self) -> Arguments {
        let mut arguments = Arguments::new(&self.member.given);
        for ((_, argument), value) in arguments.values.iter_mut().zip(&self.values) {
            match (argument, value) {
                (Argument::Scalar(_, copy), Value::Word(word)) => *copy = *word,
                (Argument::Slice(copy) | Argument::Aggregate(copy), Value::Slice(own)) => {
                    *copy = own.resized(own.len(), Placement::End)
                }
                _ => {}
            }
        }
        arguments
    }

    /// Calls the untouched C on gathered copies of the slices, and gives its result.
    ///
    /// # Safety
    ///
    /// As for [`Step::call_untouched`], with `ours` as the call that the safe function has taken.
    unsafe fn call_on_copies(
        &mut self,
        reference: &Reference,
        ours: &Step,
        state: &mut *mut c_void,
    ) -> Option<Buffer> {
        // SAFETY: the caller's promise, and the copies have every index that the views allow.
        let call = |words: &[u64]| {
            _ = unsafe { (self.member.untouched)(std::ptr::from_mut(state).cast(), words.as_ptr()) }
        };
        let expected = copies::expected(reference, &self.arguments(), &ours.arguments(), call)?;
        for (value, (_, argument)) in self.values.iter_mut().zip(expected.values) {
            if let Argument::Slice(slice) = argument {
                *value = Value::Slice(slice);
            }
        }
        Some(expected.result.unwrap_or_else(|| self.member.result()))
    }

    /// Calls a version of the safe function, as the generated Rust would.
    pub fn call_safe(
        &mut self,
        version: Compiled,
        blocks: &mut Blocks,
        result: &Buffer,
    ) -> Result<(), String> {
        let (Member { signature, given, state, .. }, mut words) = (self.member, Vec::new());
        let mut nexts: Vec<(Option<Cell>, usize, Box<u64>)> = Vec::new();
        let gone = || "the state was freed".to_owned();
        for param in &signature.params {
            if let Some(at) = given.params.iter().position(|own| own.name == param.name) {
                words.extend(given_words(state, param, &mut self.values[at], blocks));
                continue;
            }
            let (_, supply) =
                state.supplied.iter().find(|(name, _)| *name == param.name).expect("it is given or supplied");
            let (ParamKind::Value(ty) | ParamKind::Slice { element: ty, .. }) = &param.kind else {
                words.push(blocks.word());
                continue;
            };
            let size = ty.bytes();
            let mut read = |cell: &Cell, size: usize| -> Result<u64, String> {
                let mut word = [0; 8];
                word[..size].copy_from_slice(
                    blocks.rest(cell.block, cell.offset).and_then(|it| it.get(..size)).ok_or_else(gone)?,
                );
                Ok(u64::from_le_bytes(word))
            };
            match supply {
                Supply::Field(cell) => words.push(read(cell, size)?),
                Supply::Offset(cell, step) => {
                    words.push((offset_of(read(cell, 8)?) / i64::from(*step)) as u64)
                }
                Supply::Block(_, Some(cell)) if read(cell, 8)? >> 16 == 0 => words.extend([0, 0]),
                Supply::Block(number, _) | Supply::View(number) => {
                    let whole = |bytes: usize| {
                        if matches!(supply, Supply::View(_)) { bytes / size } else { bytes.div_ceil(size) }
                    };
                    words.extend(
                        blocks.block(*number).map_or([8, 0], |it| [it.start as u64, whole(it.bytes) as u64]),
                    );
                }
                Supply::NextField(_) | Supply::Counter | Supply::Blocks => {
                    let cell = if let Supply::NextField(cell) = supply { Some(*cell) } else { None };
                    let mut next = Box::new(cell.map(|cell| read(&cell, size)).transpose()?.unwrap_or(0));
                    words.extend([std::ptr::from_mut(&mut *next) as u64, 1]);
                    nexts.push((cell, size, next));
                }
            }
        }
        nexts
            .iter_mut()
            .filter(|(cell, ..)| cell.is_none())
            .for_each(|(.., counter)| **counter = blocks.next.into());
        words.push(result.address() as u64);
        // SAFETY: the words follow the signature, and the function checks the rest.
        unsafe { call(version, &words, false) }.map_err(|fault| fault.to_string())?;
        for (cell, size, next) in nexts {
            if let Some(field) = cell.and_then(|cell| blocks.rest(cell.block, cell.offset)) {
                field[..size].copy_from_slice(&next.to_le_bytes()[..size]);
            }
        }
        Ok(())
    }

    /// Calls a version, and unless that fails, the untouched C on `twin`. Gives how they differ.
    pub fn compare(
        &mut self,
        twin: &mut Step,
        (version, blocks): (Compiled, &mut Blocks),
        state: &mut *mut c_void,
    ) -> Result<Option<String>, String> {
        let (mut ours, mut theirs) = (self.member.result(), self.member.result());
        self.call_safe(version, blocks, &ours)?;
        // SAFETY: the safe function has just taken this call.
        unsafe {
            match &self.member.reference {
                Some(reference) => {
                    theirs = twin
                        .call_on_copies(reference, self, state)
                        .ok_or("its guessed views have no end, or overlap")?
                }
                None => twin.call_untouched(self.member.untouched, state, &theirs),
            }
        }
        if let Some(ty) = &self.member.state.returns {
            let pointer = |result: &Buffer| result.scalars().next().map_or(0, |(.., word)| word);
            let rest = blocks.behind(pointer(&ours)).ok_or("it returned NULL")?;
            let start = pointer(&theirs) as *const u8;
            [ours, theirs] = [(); 2].map(|()| Buffer::zeroed(ty, rest.len() / ty.bytes(), Placement::Start));
            let length = ours.bytes().len();
            ours.bytes_mut().copy_from_slice(&rest[..length]);
            // SAFETY: the C made an allocation of the same size. An empty one may be NULL.
            let held = if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, length) } };
            theirs.bytes_mut().copy_from_slice(held);
        }
        Ok(difference("the result", &ours, &theirs).or_else(|| self.differs_from(twin)))
    }

    pub fn differs_from(&self, twin: &Step) -> Option<String> {
        let pairs = self.member.given.params.iter().zip(self.values.iter().zip(&twin.values));
        pairs.into_iter().find_map(|(param, (ours, theirs))| {
            let name = format!("`{}`", param.name);
            ours.buffers()
                .iter()
                .zip(theirs.buffers())
                .find_map(|(ours, theirs)| difference(&name, ours, theirs))
        })
    }
}

fn given_words(state: &State, param: &Param, value: &mut Value, blocks: &mut Blocks) -> Vec<u64> {
    if let (Some(keep), Value::Slice(slice)) =
        (state.kept.iter().find(|keep| keep.name == param.name), &*value)
    {
        let number = if keep.is_member { blocks.take_number() } else { keep.number };
        blocks.add(slice, number, keep.number);
        if keep.is_member {
            return vec![number.into()];
        }
    }
    value.words(param)
}

/// Any NaN equals any other.
fn difference(what: &str, ours: &Buffer, theirs: &Buffer) -> Option<String> {
    if ours.bytes() == theirs.bytes() {
        return None;
    }
    let is_nan = |scalar, word| element::decode(scalar, word).is_nan();
    let mut pairs = ours.scalars().zip(theirs.scalars());
    let ((at, scalar, got), (.., wanted)) =
        pairs.find(|((_, scalar, a), (.., b))| a != b && !(is_nan(*scalar, *a) && is_nan(*scalar, *b)))?;
    Some(format!(
        "{what} has {} at {at}, where the C has {}",
        element::show(scalar, got),
        element::show(scalar, wanted)
    ))
}
