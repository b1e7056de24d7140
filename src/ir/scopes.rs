//! Turning the names in a file into values.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::{Definition, GraphId, Module, ValueId};

/// The names that are visible while a reader goes through nested graphs.
///
/// A name may be read before it is defined, or never be defined, or be defined twice. All of
/// that loads, and is left for the verifier to judge.
#[derive(Default)]
pub(crate) struct Scopes(Vec<Scope>);

struct Scope {
    graph: GraphId,
    names: FxHashMap<SmolStr, Binding>,
    /// Values that were read before any definition, in the order of those reads.
    awaited: Vec<ValueId>,
}

#[derive(Clone, Copy)]
struct Binding {
    value: ValueId,
    is_defined: bool,
}

impl Scopes {
    /// How many graphs have been entered and not left.
    pub fn depth(&self) -> usize {
        self.0.len()
    }

    /// Starts reading `graph`, which has about `names` names.
    pub fn enter(&mut self, graph: GraphId, names: usize) {
        let names = FxHashMap::with_capacity_and_hasher(names, Default::default());
        self.0.push(Scope { graph, names, awaited: Vec::new() });
    }

    fn innermost(&mut self) -> &mut Scope {
        self.0.last_mut().expect("a reader enters a graph before it reads names")
    }

    /// The value that the current graph has defined under `name`.
    pub fn defined_here(&self, name: &str) -> Option<ValueId> {
        self.0
            .last()?
            .names
            .get(name)
            .filter(|binding| binding.is_defined)
            .map(|binding| binding.value)
    }

    /// The value that `name` stands for.
    pub fn read(&mut self, module: &mut Module, name: &str) -> ValueId {
        if let Some(binding) = self.0.iter().rev().find_map(|scope| scope.names.get(name)) {
            return binding.value;
        }
        let scope = self.innermost();
        let value = module.add_value(scope.graph, name);
        scope.names.insert(name.into(), Binding { value, is_defined: false });
        scope.awaited.push(value);
        value
    }

    /// The value to give to `Module::define`, or to a node as its result, under `name`.
    pub fn define(&mut self, module: &mut Module, name: &str) -> ValueId {
        let (scope, name) = (self.innermost(), SmolStr::new(name));
        let binding = scope.names.entry(name.clone());
        let binding = binding.or_insert_with(|| Binding {
            value: module.add_value(scope.graph, name.clone()),
            is_defined: false,
        });
        if std::mem::replace(&mut binding.is_defined, true) {
            let second = module.add_value(scope.graph, name);
            module.values[second].is_redefinition = true;
            return second;
        }
        binding.value
    }

    /// Ends the current graph. A name that it read and did not define may yet be defined outside.
    pub fn leave(&mut self, module: &mut Module) {
        let Some(scope) = self.0.pop() else { return };
        for value in scope.awaited {
            let name = module.values[value].name.clone();
            if scope.names.get(&name).is_some_and(|binding| binding.is_defined) {
                continue;
            }
            if self.0.is_empty() {
                module.define(value, Definition::Undefined);
            } else {
                let outer = self.read(module, &name);
                module.replace(value).with(outer);
                module.erase_value(value);
            }
        }
    }
}
