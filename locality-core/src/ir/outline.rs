//! How the flat parameters of a program come from what Rust passes: structs that hold pointers,
//! tables, and the state of a handle.

use std::collections::BTreeSet;

use super::{BufferId, CType, Param, ParamKind, Signature};

/// It is empty for a kernel that takes only numbers and slices.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outline {
    pub compounds: Vec<Compound>,
    /// For a function of a handle.
    pub state: Option<State>,
}

/// A parameter of the C function that holds pointers. Each of its leaves is a parameter of the
/// program, named by its path: `a.data`, `image.planes[0]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Compound {
    pub name: String,
    pub shape: Shape,
    pub is_by_value: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// No pointer is in it. A lone scalar that is only read is a value, and any other a slice.
    Plain {
        element: CType,
        dimensions: Vec<u64>,
    },
    /// A pointer to plain elements: a slice, or in a table, rows.
    Slice,
    /// Its name is as C spells it.
    Struct {
        name: String,
        typedef: Option<String>,
        fields: Vec<(String, Shape)>,
    },
    Array(Box<Shape>, u64),
    /// A pointer to any number of these, none with a table in it. [`count_of`] names that number, and
    /// each leaf holds the values of all entries.
    Table(Box<Shape>),
}

impl Outline {
    /// Whether each parameter is one of the C function's.
    pub fn is_flat(&self) -> bool {
        self.compounds.is_empty() && self.state.is_none()
    }

    /// The compound that a parameter is a leaf of.
    pub fn compound_of(&self, param: &str) -> Option<&Compound> {
        self.compounds
            .iter()
            .find(|compound| compound.shape.leaves(&compound.name).iter().any(|leaf| leaf == param))
    }
}

/// The parameter that has the number of entries of a table.
pub fn count_of(table: &str) -> String {
    format!("{table}.len()")
}

impl Shape {
    /// The path of each parameter that stands for a part of it, in order.
    pub fn leaves(&self, path: &str) -> Vec<String> {
        match self {
            Shape::Plain { .. } | Shape::Slice => vec![path.to_owned()],
            Shape::Struct { fields, .. } => {
                fields.iter().flat_map(|(name, field)| field.leaves(&format!("{path}.{name}"))).collect()
            }
            Shape::Array(item, count) => {
                (0..*count).flat_map(|at| item.leaves(&format!("{path}[{at}]"))).collect()
            }
            Shape::Table(entry) => [vec![count_of(path)], entry.leaves(path)].concat(),
        }
    }
}

/// The memory that `lower` builds for a struct or a table, so that the C can go through it.
#[derive(Clone, Debug, PartialEq)]
pub struct Mirror {
    pub buffer: BufferId,
    pub path: String,
    /// Of one entry.
    pub bytes: u64,
    pub is_table: bool,
    /// Whether the caller would see a change to it.
    pub is_shared: bool,
    pub leaves: Vec<Leaf>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Leaf {
    pub path: String,
    pub offset: u64,
    pub bytes: u64,
    pub is_pointer: bool,
}

/// What the C does with its mirrors, which decides their parameters.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Handling {
    /// Pointers to structs that reach past the first.
    pub indexed: BTreeSet<String>,
    /// Plain leaves that are stored to.
    pub written: BTreeSet<String>,
}

/// What one function does with the state of its handle. That is a set of blocks of memory, each
/// with a number.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    /// The parameters that the handle supplies.
    pub supplied: Vec<(String, Supply)>,
    /// The slices whose address outlives the call.
    pub kept: Vec<Keep>,
    /// Whether any function of the handle has one of those.
    pub borrows: bool,
    pub is_changed: bool,
    /// The result is a pointer to these, as it is held in memory.
    pub returns: Option<CType>,
    /// The parameters of the C function that the caller does not pass, by their positions.
    pub implied: Vec<(usize, Implied)>,
    /// For a constructor.
    pub making: Option<Making>,
    /// The size of the state's struct.
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Implied {
    Null,
    State,
    /// The address of the state's pointer.
    Slot,
}

/// How a constructor gives the state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Making {
    ReturnsPointer,
    ReturnsStruct,
    FillsFirst,
    /// Through this parameter, which points at the state's pointer.
    Sets(usize),
    OnlyGlobals,
}

impl State {
    /// Whether a parameter is or becomes part of the state, so that no one call says how long it must be.
    pub fn holds(&self, param: &str) -> bool {
        self.supplied.iter().any(|(name, _)| name == param) || self.kept.iter().any(|keep| keep.name == param)
    }

    /// What a function of the handle takes from its caller, with each kept slice as a slice.
    pub fn given(&self, signature: &Signature) -> Signature {
        let own =
            signature.params.iter().filter(|param| self.supplied.iter().all(|(name, _)| *name != param.name));
        let given = |param: &Param| match self.kept.iter().find(|keep| keep.name == param.name) {
            Some(Keep { name, element, is_written, is_optional, .. }) => {
                let kind = ParamKind::Slice {
                    element: element.clone(),
                    written: *is_written,
                    optional: *is_optional,
                };
                Param { name: name.clone(), kind }
            }
            None => param.clone(),
        };
        Signature { params: own.map(given).collect(), result: signature.result.clone() }
    }
}

/// Some bytes of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub block: u32,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Supply {
    /// The value that a field has.
    Field(Cell),
    /// The offset of the pointer in a field, in steps of this many bytes.
    Offset(Cell, u32),
    /// A whole block of the caller's that is only read, as other elements than its own. It is absent
    /// unless it is aligned for them.
    View(u32),
    /// One element, which takes the field's next value if the call succeeds.
    NextField(Cell),
    /// A whole block, which is `None` where the only pointer to it is in this field and is NULL.
    Block(u32, Option<Cell>),
    /// The table of all blocks.
    Blocks,
    /// One element, with the number that the next member of a family will have.
    Counter,
}

/// A slice that becomes a block.
#[derive(Clone, Debug, PartialEq)]
pub struct Keep {
    /// The parameter. For a member of a family it takes the member's number, or 0 for `None`.
    pub name: String,
    pub element: CType,
    /// By any function of the handle.
    pub is_written: bool,
    pub is_optional: bool,
    /// Of the block, or of its family.
    pub number: u32,
    pub is_member: bool,
}

/// What `lower` tells `normalise` of a handle.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statics {
    /// Globals, `static`s and the like. Each constructor allocates them.
    pub buffers: BTreeSet<BufferId>,
    /// The one that holds the state's pointer, if a constructor gives that.
    pub pointer: Option<BufferId>,
    /// The size of the state's struct.
    pub bytes: u64,
    /// The offset and path of each field of the state's struct.
    pub fields: Vec<(u64, String)>,
}
