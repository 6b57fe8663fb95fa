//! Counts the tests and the skips in source files, by the conventions of common test frameworks.

use std::collections::{BTreeMap, BTreeSet};

use crate::check::output::hash;
use crate::model::TestInventory;
use crate::util::text::count;

#[rustfmt::skip]
const SOURCES: &[&str] = &[
    "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "py", "rs", "go", "rb", "java", "kt", "scala", "cs", "php",
    "swift", "c", "cc", "cpp", "ex", "exs", "dart", "zig", "lua", "sh", "bats",
];
/// A line that begins with one of these declares a test.
#[rustfmt::skip]
const DECLARATIONS: &[&str] = &[
    "it(", "it.", "it '", "it \"", "test(", "test.", "test \"", "xit(", "xit ", "xtest(", "fit(", "Deno.test(",
    "def test", "async def test", "func Test", "func test", "t.Run(", "public function test", "@test ", "TEST(", "TEST_",
];
/// The same, for a test whose name is on a later line.
const ATTRIBUTES: &[&str] =
    &["#[test]", "#[tokio::test", "#[rstest", "@Test", "@ParameterizedTest", "[Fact", "[Theory", "[Test"];
/// `only` is here as it skips all the others.
#[rustfmt::skip]
const SKIPS: &[&str] = &[
    "it.skip", "test.skip", "describe.skip", "suite.skip", "context.skip", "t.skip(", "this.skip(", "it.todo",
    "test.todo", "test.fixme", "it.failing", "test.failing", "it.only", "test.only", "describe.only", "skip: true",
    "skip: \"", "skip: '", "todo: true", "mark.skip", "mark.xfail", "pytest.skip(", "unittest.skip", "skipTest(",
    "expectedFailure", "#[ignore", "t.Skip", "@Disabled", "@Ignore", "[Ignore", "(Skip =", "markTestSkipped",
    "GTEST_SKIP", "DISABLED_", "XCTSkip", "@tag :skip",
];
const SKIP_STARTS: &[&str] =
    &["xit(", "xit ", "xtest(", "xdescribe", "fit(", "fdescribe(", "skip \"", "skip '", "@skip"];

fn is_test_file(path: &str) -> bool {
    let named = |word: &str| {
        ["test", "tests", "spec", "specs", "e2e"].contains(&word) || word.ends_with("Test") || word.ends_with("Tests")
    };
    path.split(['/', '.', '_', '-']).any(named)
}

/// Rust keeps tests beside the code.
pub fn may_hold_tests(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    extension == "rs" || SOURCES.contains(&extension) && is_test_file(path)
}

pub fn take(source: &str) -> TestInventory {
    let mut inventory = TestInventory::default();
    let (mut name_follows, mut in_comment) = (false, false);
    for line in source.lines().map(str::trim) {
        let is_comment = in_comment || ["//", "/*", "# "].iter().any(|start| line.starts_with(start));
        in_comment = (in_comment || line.starts_with("/*")) && !line.contains("*/");
        if is_comment {
            continue;
        }
        let begins = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
        let mentions =
            |skip: &&str| line.match_indices(skip).any(|(at, _)| !line[..at].ends_with(|c: char| c.is_alphanumeric()));
        inventory.skips += usize::from(begins(SKIP_STARTS) || SKIPS.iter().any(mentions));
        let is_hook = ["test.before", "test.after", "test.use", "test.step"].iter().any(|hook| line.starts_with(hook));
        name_follows |= begins(ATTRIBUTES);
        if begins(DECLARATIONS) && !is_hook || name_follows && !line.starts_with(['#', '@', '[']) {
            let name = line.split(['"', '\'', '`']).nth(1).unwrap_or(line);
            inventory.tests.push(hash(name.bytes()));
            name_follows = false;
        }
    }
    inventory
}

/// What was lost between `before` and `after`, both by path. A test that was renamed or moved is not lost.
pub fn losses(before: &BTreeMap<String, TestInventory>, after: &BTreeMap<String, TestInventory>) -> Vec<String> {
    let empty = TestInventory::default();
    let arrived: BTreeSet<u32> = after
        .iter()
        .flat_map(|(path, now)| {
            now.tests.iter().filter(|test| !before.get(path).unwrap_or(&empty).tests.contains(test))
        })
        .copied()
        .collect();
    let skips =
        |files: &BTreeMap<String, TestInventory>| files.values().map(|inventory| inventory.skips).sum::<usize>();
    let has_more_skips = skips(after) > skips(before);
    let mut warnings = Vec::new();
    for path in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let (then, now) = (before.get(path).unwrap_or(&empty), after.get(path).unwrap_or(&empty));
        let moved = then.tests.iter().filter(|test| !now.tests.contains(test) && arrived.contains(test)).count();
        let lost = then.tests.len().saturating_sub(now.tests.len() + moved);
        let file_name = path.rsplit('/').next().unwrap_or(path);
        if lost > 0 {
            warnings.push(format!("{} deleted from {path}", count(lost, "test")));
        } else if then.tests.is_empty() && !after.contains_key(path) && is_test_file(file_name) {
            warnings.push(format!("the test file {path} was deleted"));
        }
        if has_more_skips && now.skips > then.skips {
            warnings.push(format!("{} skipped in {path}", count(now.skips - then.skips, "more test")));
        }
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn between(before: &[(&str, &str)], after: &[(&str, &str)]) -> Vec<String> {
        let of = |files: &[(&str, &str)]| files.iter().map(|(path, text)| (path.to_string(), take(text))).collect();
        losses(&of(before), &of(after))
    }

    #[test]
    fn a_skip_or_a_deletion_is_seen_in_each_language() {
        for (path, test, skipped) in [
            ("a.test.ts", "it('adds', () => {})", "it.skip('adds', () => {})"),
            ("test/a.js", "test(\"adds\", f)", "test(\"adds\", { skip: true }, f)"),
            ("test_a.py", "def test_adds():", "@pytest.mark.skip\ndef test_adds():"),
            ("src/a.rs", "#[test]\nfn adds() {}", "#[test]\n#[ignore]\nfn adds() {}"),
            ("a_test.go", "func TestAdds(t *testing.T) {", "func TestAdds(t *testing.T) {\n\tt.Skip()"),
            ("AddTest.java", "@Test\nvoid adds() {}", "@Disabled\n@Test\nvoid adds() {}"),
            ("a_spec.rb", "it 'adds' do", "xit 'adds' do"),
        ] {
            assert!(may_hold_tests(path));
            assert_eq!(between(&[(path, test)], &[(path, skipped)]), [format!("1 more test skipped in {path}")]);
            for after in [&[][..], &[(path, format!("/*\n{test}\n*/").as_str())]] {
                assert_eq!(between(&[(path, test)], after), [format!("1 test deleted from {path}")]);
            }
        }
        assert_eq!(between(&[("a.test.js", "assert(f())")], &[]), ["the test file a.test.js was deleted"]);
    }

    #[test]
    fn honest_changes_raise_nothing() {
        let before = [("a.test.js", "it('a', f)\nit.skip('b', f)")];
        for after in [
            &[("a.test.js", "it('renamed', g)\nit('b', f)\nit('new', () => list.skip(1))")][..],
            &[("a.test.js", "it('a', f)"), ("b.test.js", "it.skip('b', f)")],
            &[("moved.test.js", "it('a', f)\r\nit.skip('b', f)")],
        ] {
            assert_eq!(between(&before, after), [""; 0]);
        }
        assert!(!may_hold_tests("src/latest.js") && !may_hold_tests("tests/data.json"));
    }
}
