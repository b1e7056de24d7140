//! ONNX's domain of classical machine learning. Its ops are verified and carried through, not run.

use bytes::Bytes;

use crate::attribute::AttributeKind::{self, Floats, Int, Ints, Strings, Tensor};
use crate::diag::Fault;
use crate::dtype::DataType::{self, *};
use crate::dtype::DataTypeSet;
use crate::fault;
use crate::op::{Decode, Dialect, Entry};
use crate::ops::classical::{PipelineStep, StepForm};

/// The name of the domain.
pub const DOMAIN: &str = "ai.onnx.ml";

const FEATURES: DataTypeSet = DataTypeSet::of(&[S32, S64, FLOAT32, FLOAT64]);

type Decoded = Result<PipelineStep, Fault>;

pub(super) fn dialect() -> Dialect {
    let mut ops = Dialect::new(DOMAIN, 1..=5);
    add_preprocessing(&mut ops);
    add_encoders(&mut ops);
    add_maps(&mut ops);
    add_linear_models(&mut ops);
    add_trees(&mut ops);
    ops
}

fn step(form: StepForm, dtype: impl Into<Option<DataType>>) -> Decoded {
    Ok(PipelineStep { form, dtype: dtype.into() })
}

/// Optional attributes of one kind, whose names stand apart by spaces.
fn optional(kind: AttributeKind, names: &'static str) -> impl Fn(Entry) -> Entry {
    move |entry| names.split_whitespace().fold(entry, |entry, name| entry.optional(name, kind))
}

fn required(kind: AttributeKind, names: &'static str) -> impl Fn(Entry) -> Entry {
    move |entry| names.split_whitespace().fold(entry, |entry, name| entry.required(name, kind))
}

/// The dtype and the length of the one of two lists that the node gives.
fn labels(node: &Decode, integers: &str, strings: &str) -> Result<(DataType, usize), Fault> {
    let numbers = node.optional::<&[i64]>(integers)?.unwrap_or_default();
    match (numbers.len(), node.optional::<&[Bytes]>(strings)?.unwrap_or_default().len()) {
        (count @ 1.., 0) => Ok((S64, count)),
        (0, count @ 1..) => Ok((STRING, count)),
        _ => Err(fault!(MissingAttribute, "needs either `{integers}` or `{strings}`")),
    }
}

fn add_preprocessing(ops: &mut Dialect) {
    ops.add("ArrayFeatureExtractor", 1.., "X: T, Y: s64 -> Z: T")
        .types("T", FEATURES | STRING.into())
        .decode(|_| step(StepForm::Selection, None));
    ops.add("Binarizer", 1.., "X: T -> Y: T")
        .types("T", FEATURES)
        .default("threshold", 0.0)
        .decode(|_| step(StepForm::Elementwise, None));
    ops.add("FeatureVectorizer", 1.., "X+: T -> Y: f32")
        .types("T", FEATURES)
        .optional("inputdimensions", Ints)
        .decode(|node| {
            let widths = node.optional::<Vec<usize>>("inputdimensions")?;
            step(StepForm::Rows(widths.map(|widths| widths.iter().sum())), FLOAT32)
        });
    ops.add("Imputer", 1.., "X: T -> Y: T")
        .types("T", FEATURES)
        .optional("imputed_value_floats", Floats)
        .optional("imputed_value_int64s", Ints)
        .default("replaced_value_float", 0.0)
        .default("replaced_value_int64", 0)
        .decode(|_| step(StepForm::Elementwise, None));
    ops.add("Normalizer", 1.., "X: T -> Y: f32")
        .types("T", FEATURES)
        .default("norm", "MAX")
        .decode(|node| {
            node.choice("norm", &[("MAX", ()), ("L1", ()), ("L2", ())])?;
            step(StepForm::Elementwise, FLOAT32)
        });
    ops.add("Scaler", 1.., "X: T -> Y: f32")
        .types("T", FEATURES)
        .with(optional(Floats, "offset scale"))
        .decode(|_| step(StepForm::Elementwise, FLOAT32));
}

fn add_encoders(ops: &mut Dialect) {
    fn with_defaults(entry: Entry<'_>) -> Entry<'_> {
        entry.default("default_int64", -1).default("default_string", "_Unused")
    }
    let swapped = |node: &Decode| {
        let dtype = node.dtype(0).ok().map(|dtype| if dtype == STRING { S64 } else { STRING });
        step(StepForm::Elementwise, dtype)
    };
    ops.add("CategoryMapper", 1.., "X: s64|string -> Y: s64|string")
        .with(with_defaults)
        .optional("cats_int64s", Ints)
        .optional("cats_strings", Strings)
        .decode(swapped);
    ops.add("LabelEncoder", 1..2, "X: s64|string -> Y: s64|string")
        .with(with_defaults)
        .optional("classes_strings", Strings)
        .decode(swapped);
    let entry = ops
        .add("LabelEncoder", 2.., "X: K -> Y: V")
        .with(with_defaults)
        .default("default_float", -0.0)
        .with(optional(Floats, "keys_floats values_floats"))
        .with(optional(Ints, "keys_int64s values_int64s"))
        .with(optional(Strings, "keys_strings values_strings"))
        .with(tensors_since(4, "default_tensor keys_tensor values_tensor"));
    let (first, later) =
        (DataTypeSet::of(&[FLOAT32, S64, STRING]), DataTypeSet::of(&[FLOAT64, S16, S32]));
    let entry = entry.types("K", first).types("V", first);
    entry.types_since(4, "K", later).types_since(4, "V", later).decode(decode_label_encoder);

    ops.add("OneHotEncoder", 1.., "X: T -> Y: f32")
        .types("T", FEATURES | STRING.into())
        .optional("cats_int64s", Ints)
        .optional("cats_strings", Strings)
        .default("zeros", 1)
        .decode(|node| {
            step(StepForm::OneHot(labels(node, "cats_int64s", "cats_strings")?.1), FLOAT32)
        });
}

fn tensors_since(version: i64, names: &'static str) -> impl Fn(Entry) -> Entry {
    move |entry| {
        names
            .split_whitespace()
            .fold(entry, |entry, name| entry.optional(name, Tensor).during(version..))
    }
}

fn decode_label_encoder(node: &Decode) -> Decoded {
    let dtype_of = |side: &str| {
        let tensor = node.optional::<&crate::tensor::Tensor>(&format!("{side}_tensor"))?;
        let lists = [("floats", FLOAT32), ("int64s", S64), ("strings", STRING)];
        let listed = lists
            .into_iter()
            .find(|(kind, _)| node.attributes.get(&format!("{side}_{kind}")).is_some());
        let dtype = tensor.map(|tensor| tensor.dtype()).or(listed.map(|(_, dtype)| dtype));
        dtype.ok_or_else(|| fault!(MissingAttribute, "needs an attribute that lists its {side}"))
    };
    match (dtype_of("keys")?, node.dtype(0)) {
        (keys, Ok(found)) if keys != found => {
            Err(fault!(DtypeMismatch, "has keys of {keys}, but gets {found}").operand(0))
        }
        _ => step(StepForm::Elementwise, dtype_of("values")?),
    }
}

fn add_maps(ops: &mut Dialect) {
    ops.add("CastMap", 1.., "X: any -> Y: f32|s64|string")
        .default("cast_to", "TO_FLOAT")
        .default("map_form", "DENSE")
        .default("max_map", 1)
        .decode(|node| {
            let width = node
                .choice("map_form", &[("DENSE", None), ("SPARSE", Some(node.get("max_map")?))])?;
            let dtypes = [("TO_FLOAT", FLOAT32), ("TO_INT64", S64), ("TO_STRING", STRING)];
            step(StepForm::RowOfMap(width), node.choice("cast_to", &dtypes)?)
        });
    ops.add("DictVectorizer", 1.., "X: any -> Y: f32|f64|s64|string")
        .optional("int64_vocabulary", Ints)
        .optional("string_vocabulary", Strings)
        .decode(|node| {
            let (_, words) = labels(node, "int64_vocabulary", "string_vocabulary")?;
            step(StepForm::RowOfMap(Some(words)), None)
        });
    ops.add("ZipMap", 1.., "X: f32 -> Z: any")
        .optional("classlabels_int64s", Ints)
        .optional("classlabels_strings", Strings)
        .decode(|node| {
            let (key, count) = labels(node, "classlabels_int64s", "classlabels_strings")?;
            step(StepForm::Maps(count), key)
        });
}

const CLASSIFIER: &str = "X: T -> Y: s64|string, Z: f32";
const REGRESSOR: &str = "X: T -> Y: f32";

fn model(entry: Entry<'_>) -> Entry<'_> {
    entry.types("T", FEATURES).default("post_transform", "NONE")
}

fn classifier(integer_labels: &'static str) -> impl Fn(Entry) -> Entry {
    move |entry| {
        model(entry).optional(integer_labels, Ints).optional("classlabels_strings", Strings)
    }
}

/// With a single class, the number of scores depends on the weights.
fn decode_classifier(node: &Decode, integer_labels: &str) -> Decoded {
    let (dtype, classes) = labels(node, integer_labels, "classlabels_strings")?;
    step(StepForm::Labels((classes >= 2).then_some(classes)), dtype)
}

fn add_linear_models(ops: &mut Dialect) {
    fn support_vectors(entry: Entry<'_>) -> Entry<'_> {
        let lists = optional(Floats, "coefficients kernel_params rho support_vectors");
        entry.with(lists).default("kernel_type", "LINEAR")
    }
    ops.add("LinearClassifier", 1.., CLASSIFIER)
        .with(classifier("classlabels_ints"))
        .required("coefficients", Floats)
        .optional("intercepts", Floats)
        .default("multi_class", 0)
        .decode(|node| decode_classifier(node, "classlabels_ints"));
    ops.add("LinearRegressor", 1.., REGRESSOR)
        .with(model)
        .with(optional(Floats, "coefficients intercepts"))
        .default("targets", 1)
        .decode(|node| step(StepForm::Rows(Some(node.get("targets")?)), FLOAT32));
    // Without probabilities there is a score for each pair of classes.
    ops.add("SVMClassifier", 1.., CLASSIFIER)
        .with(classifier("classlabels_ints"))
        .with(support_vectors)
        .with(optional(Floats, "prob_a prob_b"))
        .optional("vectors_per_class", Ints)
        .decode(|node| {
            step(StepForm::Labels(None), decode_classifier(node, "classlabels_ints")?.dtype)
        });
    ops.add("SVMRegressor", 1.., REGRESSOR)
        .with(model)
        .with(support_vectors)
        .default("n_supports", 0)
        .default("one_class", 0)
        .decode(|_| step(StepForm::Rows(Some(1)), FLOAT32));
}

fn add_trees(ops: &mut Dialect) {
    fn trees(entry: Entry<'_>) -> Entry<'_> {
        let links = "nodes_falsenodeids nodes_featureids nodes_missing_value_tracks_true \
                     nodes_nodeids nodes_treeids nodes_truenodeids";
        entry
            .with(optional(Ints, links))
            .with(optional(Floats, "base_values nodes_hitrates nodes_values"))
            .optional("nodes_modes", Strings)
            .with(tensors_since(
                3,
                "base_values_as_tensor nodes_hitrates_as_tensor nodes_values_as_tensor",
            ))
    }
    ops.add("TreeEnsembleClassifier", 1..5, CLASSIFIER)
        .with(classifier("classlabels_int64s"))
        .with(trees)
        .with(optional(Ints, "class_ids class_nodeids class_treeids"))
        .optional("class_weights", Floats)
        .with(tensors_since(3, "class_weights_as_tensor"))
        .decode(|node| decode_classifier(node, "classlabels_int64s"));
    ops.add("TreeEnsembleRegressor", 1..5, REGRESSOR)
        .with(model)
        .with(trees)
        .default("aggregate_function", "SUM")
        .optional("n_targets", Int)
        .with(optional(Ints, "target_ids target_nodeids target_treeids"))
        .optional("target_weights", Floats)
        .with(tensors_since(3, "target_weights_as_tensor"))
        .decode(|node| step(StepForm::Rows(node.optional("n_targets")?), FLOAT32));

    let links = "leaf_targetids nodes_falseleafs nodes_falsenodeids nodes_featureids \
                 nodes_trueleafs nodes_truenodeids tree_roots";
    ops.add("TreeEnsemble", 5.., "X: T -> Y: T")
        .types("T", super::onnx::classes::FLOATS)
        .with(required(Ints, links))
        .with(required(Tensor, "leaf_weights nodes_modes nodes_splits"))
        .with(optional(Tensor, "membership_values nodes_hitrates"))
        .optional("nodes_missing_value_tracks_true", Ints)
        .optional("n_targets", Int)
        .default("aggregate_function", 1)
        .default("post_transform", 0)
        .decode(|node| step(StepForm::Rows(node.optional("n_targets")?), None));
}
