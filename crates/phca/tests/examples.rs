//! The language, through its public interface.

use std::{fs, path::Path};

#[test]
#[ignore = "needs ../shared"]
fn reads_every_shared_model() {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    let mut read = 0;
    for folder in ["cases", "workloads", "circuits"] {
        for entry in fs::read_dir(shared.join(folder)).unwrap() {
            let path = entry.unwrap().path();
            if path.extension().is_some_and(|extension| extension == "phca") {
                let text = fs::read_to_string(&path).unwrap();
                let model = phca::language::parse(&path.to_string_lossy(), &text);
                assert!(!model.unwrap_or_else(|error| panic!("{error}")).parts.is_empty());
                read += 1;
            }
        }
    }
    assert!(read > 40);
}
