//! A family of ops under one domain, described as data.

use std::any::{Any, TypeId};
use std::ops::{Bound, RangeBounds, RangeInclusive};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::port::Ports;
use super::signature::Decoder;
use super::{AttributeSpec, Decode, Draft, Emit, Op, Signature, TypeClass};
use crate::attribute::{Attribute, AttributeKind};
use crate::diag::Fault;
use crate::dtype::DataTypeSet;

type Emitter = Box<dyn Fn(&dyn Op, &Emit) -> Option<Draft> + Send + Sync>;

/// A service that marks a dialect whose runtimes have only the ops that were registered for a
/// model. By default, no rewrite then adds an op, or a dtype of an op, that the model did not use.
#[derive(Clone, Copy, Debug)]
pub struct RegisteredOps;

/// A service that names the built-in target which a dialect's models are planned for by default.
#[derive(Clone, Copy, Debug)]
pub struct DefaultTarget(pub &'static str);

/// The ops of one domain: their signatures, the emitters that spell them, and other services.
pub struct Dialect {
    domain: &'static str,
    versions: RangeInclusive<i64>,
    signatures: Vec<Signature>,
    by_name: FxHashMap<&'static str, SmallVec<[usize; 2]>>,
    emitters: FxHashMap<TypeId, Vec<Emitter>>,
    services: FxHashMap<TypeId, Box<dyn Any + Send + Sync>>,
}

impl Dialect {
    /// A dialect with no ops yet, which will be complete for `versions`.
    pub fn new(domain: &'static str, versions: RangeInclusive<i64>) -> Self {
        Self {
            domain,
            versions,
            signatures: Vec::new(),
            by_name: FxHashMap::default(),
            emitters: FxHashMap::default(),
            services: FxHashMap::default(),
        }
    }

    /// The domain that nodes name.
    pub fn domain(&self) -> &'static str {
        self.domain
    }

    /// The versions for which the dialect is complete.
    pub fn versions(&self) -> &RangeInclusive<i64> {
        &self.versions
    }

    /// Starts a signature, which [`Entry::decode`] or [`Entry::op`] finishes.
    ///
    /// `ports` reads `"data: T, axes?: s64 -> result: T"`. A name ends in `?` if optional, and in
    /// `+` or `*` if variadic. A type is a variable, dtypes joined by `|`, `seq<T>` or `any`, and
    /// `@13` after it means that the port exists from version 13 on.
    ///
    /// # Panics
    /// If `ports` is malformed: here in a debug build, and otherwise when the op is first used.
    pub fn add(
        &mut self,
        name: &'static str,
        versions: impl RangeBounds<i64>,
        ports: &'static str,
    ) -> Entry<'_> {
        let versions = self.clamp(&versions);
        let (classes, attributes) = Default::default();
        Entry { dialect: self, name, versions, ports, classes, attributes, is_open: false }
    }

    fn clamp(&self, versions: &impl RangeBounds<i64>) -> RangeInclusive<i64> {
        let first = match versions.start_bound() {
            Bound::Included(&first) => first,
            Bound::Excluded(&before) => before + 1,
            Bound::Unbounded => *self.versions.start(),
        };
        let last = match versions.end_bound() {
            Bound::Included(&last) => last,
            Bound::Excluded(&after) => after - 1,
            Bound::Unbounded => *self.versions.end(),
        };
        first..=last
    }

    /// Adds a way to spell ops of type `T`. It may decline, and then the next one is tried.
    pub fn emits<T: Op>(
        &mut self,
        emit: impl Fn(&T, &Emit) -> Option<Draft> + Send + Sync + 'static,
    ) {
        let emitter: Emitter = Box::new(move |op, cx| emit(op.downcast()?, cx));
        self.emitters.entry(TypeId::of::<T>()).or_default().push(emitter);
    }

    /// Every way in which the dialect offers to spell `op`.
    pub fn drafts<'a>(&'a self, op: &'a dyn Op, cx: &'a Emit) -> impl Iterator<Item = Draft> {
        self.emitters.get(&op.kind()).into_iter().flatten().filter_map(move |emit| emit(op, cx))
    }

    /// Offers a service, in place of any other of its type.
    pub fn provide<T: Any + Send + Sync>(&mut self, service: T) {
        self.services.insert(TypeId::of::<T>(), Box::new(service));
    }

    /// The service of type `T`, if the dialect offers one.
    pub fn service<T: Any>(&self) -> Option<&T> {
        self.services.get(&TypeId::of::<T>())?.downcast_ref()
    }

    /// Every signature, in the order they were added.
    pub fn signatures(&self) -> &[Signature] {
        &self.signatures
    }

    /// The signatures of the op `name`, over all versions.
    pub fn signatures_of(&self, name: &str) -> impl Iterator<Item = &Signature> + use<'_> {
        self.by_name.get(name).into_iter().flatten().map(|&index| &self.signatures[index])
    }

    /// The signature of the op `name` in `version`.
    pub fn signature(&self, name: &str, version: i64) -> Option<&Signature> {
        self.signatures_of(name).find(|signature| signature.versions.contains(&version))
    }
}

/// A signature that is being described.
#[must_use = "a signature is added by `decode` or `op`"]
pub struct Entry<'d> {
    dialect: &'d mut Dialect,
    name: &'static str,
    versions: RangeInclusive<i64>,
    ports: &'static str,
    classes: SmallVec<[TypeClass; 2]>,
    attributes: Vec<AttributeSpec>,
    is_open: bool,
}

impl<'d> Entry<'d> {
    /// Allows `dtypes` for a type variable.
    pub fn types(self, variable: &'static str, dtypes: DataTypeSet) -> Self {
        self.types_since(0, variable, dtypes)
    }

    /// Allows `dtypes` too for a type variable, from version `since` on.
    pub fn types_since(mut self, since: i64, variable: &'static str, dtypes: DataTypeSet) -> Self {
        self.classes.push(TypeClass { name: variable, since, dtypes });
        self
    }

    fn attribute(
        mut self,
        name: &'static str,
        kind: AttributeKind,
        is_required: bool,
        default: Option<Attribute>,
    ) -> Self {
        self.attributes.push(AttributeSpec {
            name,
            kind,
            is_required,
            default,
            versions: self.versions.clone(),
        });
        self
    }

    /// An attribute that every node must give.
    pub fn required(self, name: &'static str, kind: AttributeKind) -> Self {
        self.attribute(name, kind, true, None)
    }

    /// An attribute that may be missing.
    pub fn optional(self, name: &'static str, kind: AttributeKind) -> Self {
        self.attribute(name, kind, false, None)
    }

    /// An attribute with a default, which also gives its kind.
    pub fn default(self, name: &'static str, value: impl Into<Attribute>) -> Self {
        let value = value.into();
        self.attribute(name, value.kind().unwrap_or(AttributeKind::Int), false, Some(value))
    }

    /// Limits the attribute just added to `versions`.
    pub fn during(mut self, versions: impl RangeBounds<i64>) -> Self {
        let versions = self.dialect.clamp(&versions);
        if let Some(spec) = self.attributes.last_mut() {
            spec.versions = *versions.start().max(self.versions.start())
                ..=*versions.end().min(self.versions.end());
        }
        self
    }

    /// Accepts attributes that the signature does not list.
    pub fn open(mut self) -> Self {
        self.is_open = true;
        self
    }

    /// Applies a description that several signatures share.
    pub fn with(self, describe: impl FnOnce(Self) -> Self) -> Self {
        describe(self)
    }

    fn finish(self, decoder: Decoder) -> &'d mut Dialect {
        let Self { dialect, name, versions, ports, classes, attributes, is_open } = self;
        dialect.by_name.entry(name).or_default().push(dialect.signatures.len());
        dialect.signatures.push(Signature {
            name,
            versions,
            ports: Ports::new(ports),
            classes,
            attributes,
            is_open,
            decoder,
        });
        dialect
    }

    /// Finishes the signature with the function that turns a node into an op.
    pub fn decode<T: Op>(
        self,
        decode: impl Fn(&Decode) -> Result<T, Fault> + Send + Sync + 'static,
    ) {
        self.finish(Box::new(move |node| Ok(Arc::new(decode(node)?))));
    }

    /// Like [`decode`](Self::decode), where the node decides which type of op it is.
    pub fn decode_any(
        self,
        decode: impl Fn(&Decode) -> Result<Arc<dyn Op>, Fault> + Send + Sync + 'static,
    ) {
        self.finish(Box::new(decode));
    }

    /// Finishes the signature of a node that is always `op`, and spells `op` this way too.
    pub fn op<T: Op + PartialEq>(self, op: T) {
        let (name, versions) = (self.name, self.versions.clone());
        let op = Arc::new(op);
        let decoded = op.clone();
        self.finish(Box::new(move |_| Ok(decoded.clone()))).emits(move |wanted: &T, cx| {
            (*wanted == *op && versions.contains(&cx.version)).then(|| cx.node(name))
        });
    }
}
