//! Output is written whole or not at all, and the source survives.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::{fs, io};

use railgraph::format::{Staging, is_source_of, load, save};
use railgraph::ir::{Definition, Module};
use railgraph::tensor::Tensor;
use railgraph::text::parse;
use tempfile::tempdir;

/// A model with external data, whose weights all equal `fill`.
fn model(fill: u8) -> Module {
    let constants = format!("const %small: u8[1025] = [{fill}] const %w: u8[70000] = [{fill}]");
    parse(&format!("rail 1 !{{external_data = true}} graph () -> (%w) {{ {constants} }}")).unwrap()
}

fn fill_of(path: &Path) -> u8 {
    let module = load(path).unwrap();
    let Definition::Constant(weight) = module.find_value("w").unwrap().definition() else {
        panic!("the weight is no constant");
    };
    let bytes = weight.bytes().unwrap();
    assert!(bytes.iter().all(|&byte| byte == bytes[0]));
    bytes[0]
}

/// The model at `path`, after an edit that leaves it no tensor from its files.
fn refilled(path: &Path, fill: u8) -> Module {
    let mut module = load(path).unwrap();
    for name in ["small", "w"] {
        let value = module.find_value(name).unwrap().id();
        module.set_stored(value, Tensor::vector(vec![fill; 2000]));
    }
    module
}

fn listing(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<String> = names.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn saving_again_reuses_the_names() {
    for name in ["m.onnx", "m.rail"] {
        let folder = tempdir().unwrap();
        let path = folder.path().join(name);
        for fill in 1..4 {
            save(&model(fill), &path).unwrap();
            assert_eq!(fill_of(&path), fill);
            assert_eq!(listing(folder.path()), [name, &format!("{name}.data")]);
        }
        save(&parse("rail 1 graph () -> () {}").unwrap(), &path).unwrap();
        assert_eq!(listing(folder.path()), [name]);
    }
}

#[test]
fn weights_pass_from_file_to_file() {
    let folder = tempdir().unwrap();
    let [first, text, last] = ["a.onnx", "b.rail", "c.onnx"].map(|name| folder.path().join(name));
    save(&model(7), &first).unwrap();
    save(&load(&first).unwrap(), &text).unwrap();
    save(&load(&text).unwrap(), &last).unwrap();
    assert_eq!(fill_of(&last), 7);
    assert!(fs::metadata(&last).unwrap().len() < 1000);
}

#[test]
fn every_byte_of_a_large_file_lands_in_its_place() {
    let folder = tempdir().unwrap();
    let [first, second] = ["a.onnx", "b.onnx"].map(|name| folder.path().join(name));
    let mut module = Module::new([]);
    for len in [700_001, 300, 65_536, 1] {
        let tensor = Tensor::vector((0..len).map(|index| index ^ len).collect::<Vec<u32>>());
        module.add_constant(module.main().id(), format!("w{len}"), tensor);
    }
    let contents = |module: &Module| -> Vec<Definition> {
        module.main().locals().map(|value| value.definition().clone()).collect()
    };
    for is_external in [false, true] {
        module.metadata_mut().set("external_data", is_external);
        save(&module, &first).unwrap();
        save(&load(&first).unwrap(), &second).unwrap();
        assert_eq!(contents(&load(&second).unwrap()), contents(&module));
    }
}

#[test]
fn data_that_another_model_reads_is_never_replaced() {
    let folder = tempdir().unwrap();
    let [path, original] = ["m.onnx", "original.onnx"].map(|name| folder.path().join(name));
    save(&model(1), &path).unwrap();
    fs::rename(&path, &original).unwrap();
    for module in [refilled(&original, 2), model(2)] {
        save(&module, &path).unwrap();
        assert_eq!((fill_of(&original), fill_of(&path)), (1, 2));
        let expected = ["m.onnx", "m.onnx.1.data", "m.onnx.data", "original.onnx"];
        assert_eq!(listing(folder.path()), expected);
    }
}

#[test]
fn data_that_the_source_shares_with_the_earlier_output_is_kept() {
    let folder = tempdir().unwrap();
    let [path, copy] = ["m.onnx", "copy.onnx"].map(|name| folder.path().join(name));
    save(&model(1), &path).unwrap();
    fs::copy(&path, &copy).unwrap();
    let module = refilled(&copy, 2);
    assert!(
        is_source_of(&module, &copy) && is_source_of(&module, folder.path().join("m.onnx.data"))
    );
    assert!(!is_source_of(&module, &path));
    save(&module, &path).unwrap();
    assert_eq!((fill_of(&copy), fill_of(&path)), (1, 2));
}

#[test]
fn a_model_replaces_itself_and_leaves_one_data_file() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("m.onnx");
    save(&model(1), &path).unwrap();
    for (fill, data) in [(2, "m.onnx.1.data"), (3, "m.onnx.data")] {
        save(&refilled(&path, fill), &path).unwrap();
        assert_eq!(fill_of(&path), fill);
        assert_eq!(listing(folder.path()), ["m.onnx", data]);
    }
}

#[test]
fn a_link_at_the_target_is_replaced_and_its_model_survives() {
    let folder = tempdir().unwrap();
    let [path, real, plain] = ["m.onnx", "real.onnx", "plain"].map(|name| folder.path().join(name));
    save(&model(1), &path).unwrap();
    fs::rename(&path, &real).unwrap();
    symlink(&real, &path).unwrap();
    save(&refilled(&path, 2), &path).unwrap();
    assert_eq!((fill_of(&real), fill_of(&path)), (1, 2));

    fs::write(&plain, "").unwrap();
    let mode = |path| fs::symlink_metadata(path).unwrap().permissions().mode();
    assert_eq!(mode(&path), mode(&plain));
}

#[test]
fn a_failure_before_the_commit_leaves_no_trace() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("m.onnx");
    save(&model(1), &path).unwrap();
    let mut staging = Staging::new();
    staging.add_model(&model(2), &path).unwrap();
    let full = |_: &mut dyn io::Write| Err(io::ErrorKind::StorageFull.into());
    let error = staging.add_file(folder.path().join("plan.json"), full).unwrap_err();
    assert!(error.to_string().contains("plan.json: cannot write it"), "{error}");
    assert!(staging.add_file(folder.path(), |_| Ok(())).is_err());
    drop(staging);
    assert_eq!(fill_of(&path), 1);
    assert_eq!(listing(folder.path()), ["m.onnx", "m.onnx.data"]);
}

#[test]
fn a_failure_within_the_commit_puts_the_earlier_files_back() {
    let (folder, vanishing) = (tempdir().unwrap(), tempdir().unwrap());
    let [path, plan] = ["m.onnx", "plan.json"].map(|name| folder.path().join(name));
    save(&model(1), &path).unwrap();
    fs::write(&plan, "old").unwrap();
    let mut staging = Staging::new();
    staging.add_model(&model(2), &path).unwrap();
    staging.add_file(&plan, |out| out.write_all(b"new")).unwrap();
    staging.add_file(vanishing.path().join("report"), |_| Ok(())).unwrap();
    drop(vanishing);
    assert!(staging.commit().is_err());
    assert_eq!((fill_of(&path), fs::read(&plan).unwrap()), (1, b"old".to_vec()));
    assert_eq!(listing(folder.path()), ["m.onnx", "m.onnx.data", "plan.json"]);
}
