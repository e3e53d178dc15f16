//! Output files.

use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};

use crate::Folder;
use crate::common::project;

#[test]
fn a_full_disk_leaves_the_old_file_and_no_other() {
    let folder = Folder::new();
    folder.write("good", "good");
    for command in [
        "compile camera.phca -o",
        "draw camera.phca -o",
        "report camera.phca camera.csv -o",
        "explain camera.phca camera.csv -o",
        "analyze camera.phca -o",
        "export camera.phca camera.csv -o",
        "simulate camera.phca -o",
        "simulate camera.phca --truth",
    ] {
        // No file may grow, as on a full disk.
        let error = folder.shell(&format!("trap '' XFSZ; ulimit -f 0; phca {command} good"));
        assert!(error.refusal().contains("error: good: "), "{command}");
        assert_eq!(folder.read("good"), "good", "{command}");
    }
    assert_eq!(folder.shell("ls -A").success(), "camera.csv\ncamera.phca\ngood\n");
}

#[test]
fn no_output_replaces_a_file_that_was_read() {
    let folder = Folder::new();
    folder.write("top.phca", "import \"camera.phca\"; import \"empty.phca\";");
    folder.write("empty.phca", "");
    let lamp = project("crates/phca/tests/livingstone");
    folder.shell(&format!("cp '{}'/lamp.* . && ln -s camera.phca link", lamp.display())).success();
    let before = folder.shell("cksum *").success();
    for command in [
        "draw top.phca -o camera.phca",
        "draw top.phca -o link",
        "compile top.phca -o ./camera.phca",
        "analyze top.phca -o camera.phca",
        "simulate top.phca --truth camera.phca",
        "track top.phca camera.csv --checkpoint empty.phca",
        "report top.phca - -o camera.csv < camera.csv",
        "import lamp.xmpl -o lamp.hrn",
        "draw lamp.xmpl -o lamp.ini",
        "simulate top.phca -o new.csv --truth ./new.csv",
    ] {
        let error = folder.shell(&format!("phca {command}")).refusal();
        assert!(error.contains("own text") || error.contains("named twice"), "{command}: {error}");
    }
    assert_eq!(folder.shell("cksum *").success(), before);
}

#[test]
fn links_and_permissions_outlast_a_write() {
    let folder = Folder::new();
    let drawing = folder.shell("phca draw camera.phca").success();
    folder.write("old.svg", "old");
    folder.shell("chmod 640 old.svg; mkdir in; ln -s ../old.svg ../new.svg in").success();
    for name in ["old.svg", "new.svg"] {
        folder.shell(&format!("phca draw camera.phca -o in/{name} && test -L in/{name}")).success();
        assert_eq!(folder.read(name), drawing);
    }
    assert_eq!(fs::metadata(folder.path("old.svg")).unwrap().permissions().mode() & 0o777, 0o640);
    for folder_name in ["in", "absent/", "absent/file"] {
        folder.shell(&format!("phca draw camera.phca -o {folder_name}")).refusal();
    }
}

#[test]
fn streams_are_written_in_place() {
    let folder = Folder::new();
    let drawing = folder.shell("phca draw camera.phca").success();
    for script in [
        "phca draw camera.phca -o -",
        "phca draw camera.phca -o /dev/stdout",
        "mkfifo pipe; phca draw camera.phca -o pipe & cat pipe",
    ] {
        assert_eq!(folder.shell(script).success(), drawing, "{script}");
    }
    assert!(fs::metadata(folder.path("pipe")).unwrap().file_type().is_fifo());
    folder.shell("{ echo a; phca draw camera.phca -o /dev/stdout; echo z; } >> all").success();
    assert_eq!(folder.read("all"), format!("a\n{drawing}z\n"));
}
