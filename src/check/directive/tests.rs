use proptest::prelude::*;

use super::*;
use crate::model::Shell;
use crate::testing::{jumble, seeded};

fn armed(directive: Result<Directive>) -> (String, Shell, String) {
    match directive.unwrap() {
        Directive { command: CheckCommand::Arm(script), task, .. } => (script.command, script.shell, task),
        other => panic!("nothing was armed: {other:?}"),
    }
}

#[test]
fn every_way_to_type_a_fence_is_understood() {
    for (typed, shell) in [
        ("\n```bash\nnpm test\n```", Shell::Bash),
        ("\r\n```bash\r\nnpm test\r\n```\r\n", Shell::Bash),
        ("```bash \nnpm test\n``` ", Shell::Bash),
        ("``` sh\nnpm test\n```", Shell::Sh),
        ("```npm test```", Shell::Default),
        ("```bash npm test```", Shell::Bash),
        ("```npm test\n```", Shell::Default),
        ("```\nnpm test```", Shell::Default),
        ("```Bash\nnpm test", Shell::Bash),
        ("\n~~~zsh\nnpm test\n~~~", Shell::Zsh),
        ("\n  ````\n  npm test\n  ````", Shell::Default),
        ("```console\n$ npm test\n3 passed\n```", Shell::Default),
        ("`npm test`", Shell::Default),
        ("npm test", Shell::Default),
        ("\r\nnpm test\r\n", Shell::Default),
    ] {
        assert_eq!(armed(from_arguments(typed)), ("npm test".into(), shell, String::new()), "{typed:?}");
        let prompt = format!("Fix it.\n\n/completion-check-command {typed}");
        assert_eq!(armed(from_prompt(&prompt).unwrap()), ("npm test".into(), shell, "Fix it.".into()), "{typed:?}");
    }
    assert_eq!(armed(from_arguments("```bash check.sh```")).0, "bash check.sh");
    assert_eq!(armed(from_arguments("```\r\na \\\r\n  `b`\r\n```")).0, "a \\\n  `b`");
}

#[test]
fn the_text_around_the_block_is_the_task() {
    let (command, _, task) = armed(from_arguments("Fix\n```js\nf()\n```\n```\nlog\n```\n```sh\nmake\n```\nplease"));
    assert_eq!((command.as_str(), task.as_str()), ("make", "Fix\n```js\nf()\n```\n```\nlog\n```\n\nplease"));
    let (command, _, task) = armed(from_prompt("Fix it\n/signoff-check make test\n\nBe brief.").unwrap());
    assert_eq!((command.as_str(), task.as_str()), ("make test", "Fix it\n\nBe brief."));
}

#[test]
fn pasted_output_in_the_task_is_not_the_command() {
    for tag in ["console", "terminal", "shell-session", "text", "TXT"] {
        for check in ["```bash\nnpm test\n```", "```shell\nnpm test\n```", "```sh npm test```"] {
            let typed = format!("Fix this:\n```{tag}\n$ npm run db:reset\nError: no\n```\n{check}");
            assert_eq!(armed(from_arguments(&typed)).0, "npm test", "{typed}");
        }
    }
    assert!(from_arguments("Fix this:\n```text\nrm failed\n```").unwrap_err().to_string().contains("`text`"));
    assert_eq!(armed(from_arguments("Fix this:\n```txt\nrm failed\n```\n```\nmake\n```")).0, "make");
    assert_eq!(armed(from_arguments("```text\nmake\n```\nFix it.")).0, "make");
}

#[test]
fn a_verb_is_a_whole_line() {
    assert_eq!(from_arguments(" Off ").unwrap().command, CheckCommand::Off);
    assert_eq!(from_arguments("").unwrap().command, CheckCommand::Status);
    assert_eq!(armed(from_arguments("run tests")).0, "run tests");
    let directive = from_prompt("Fix it\n/signoff-check trust").unwrap().unwrap();
    assert_eq!((directive.command, directive.task.as_str()), (CheckCommand::Trust, "Fix it"));
}

#[test]
fn a_block_without_a_command_is_refused_with_the_fix() {
    assert!(from_arguments("```bash\n\n```").unwrap_err().to_string().contains("empty"));
    assert!(from_arguments("```python\nprint(1)\n```").unwrap_err().to_string().contains("`python`"));
}

#[test]
fn the_quoting_of_opencode_run_is_undone() {
    let expected = ("echo \"a b\"".to_owned(), Shell::Default, "Say \"hi\"".to_owned());
    for prompt in [
        "\"Say \\\"hi\\\"\n/signoff-check\n```\necho \\\"a b\\\"\n```\"",
        "\"/signoff-check Say \\\"hi\\\" ```echo \\\"a b\\\"```\"",
        "\"Say \\\"hi\\\"\" \"/signoff-check echo \\\"a b\\\"\"",
        "/signoff-check \"Say \\\"hi\\\" ```echo \\\"a b\\\"```\"",
    ] {
        assert_eq!(armed(from_prompt(prompt).unwrap()), expected, "{prompt}");
    }
    assert_eq!(armed(from_prompt("/signoff-check grep \"a b\" file").unwrap()).0, "grep \"a b\" file");
}

#[test]
fn a_mention_or_a_quotation_arms_nothing() {
    for text in [
        "Use /completion-check-command to set one.\n\n```sh\nrm -r build\n```",
        "/completion-check-commands\n```sh\nx\n```",
        "> /completion-check-command\n> ```sh\n> x\n> ```",
        "Read this:\n````md\n/completion-check-command\n```sh\nx\n```\n````",
        "@@ -1,4 +1,4 @@\n /completion-check-command\n ```sh\n x\n ```",
        "+/completion-check-command\n+```sh\n+x\n+```",
    ] {
        assert_eq!(from_prompt(text), None, "{text}");
        assert_eq!(from_agents_file(text), None, "{text}");
    }
}

#[test]
fn in_agents_md_the_block_must_follow_directly() {
    assert_eq!(from_agents_file("/completion-check-command sets a check.\n\n```sh\nx\n```"), None);
    assert_eq!(from_agents_file("/completion-check-command\n\nTo build:\n```sh\nx\n```"), None);
    let text = "/completion-check-command is ours.\n```\nno\n```\n/completion-check-command\n\n```sh\nyes\n```";
    assert_eq!(from_agents_file(text).unwrap().command, "yes");
}

#[test]
fn files_give_the_same_command_however_they_are_saved() {
    type Parse = fn(&str) -> Option<Script>;
    let files: [(&str, Parse); 3] = [
        ("lint café\ntest\n", from_command_file),
        ("```\nlint café\ntest\n```\n", from_command_file),
        ("/completion-check-command \n```\nlint café\ntest\n```\n", from_agents_file),
    ];
    for (text, parse) in files {
        let crlf = text.replace('\n', "\r\n");
        let utf16 = format!("\u{feff}{crlf}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let marked = format!("\u{feff}{text}").into_bytes();
        for bytes in [text.trim_end().into(), text.replace('\n', "\r").into_bytes(), crlf.into_bytes(), marked, utf16] {
            let script = parse(&crate::util::text::decode(&bytes).unwrap());
            assert_eq!(script.unwrap().command, "lint café\ntest");
        }
    }
    assert_eq!(from_command_file("# none yet\n\n"), None);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, ..seeded() })]

    #[test]
    fn no_text_panics_the_parsers(text in jumble(&[
        "```", "````", "`", "~~~", "\n", "\r\n", "\r", " ", "\t", "\u{a0}", "\u{2028}", "bash", "js", "é", "문", "\"",
        "\\", "$ ", "#!", "@@ -", "/signoff-check", "\n/completion-check-command", "off", "x",
    ])) {
        let mut end = 0;
        for block in fence::blocks(&text) {
            prop_assert!(end <= block.span.start && text[block.span.clone()].contains(block.body));
            end = block.span.end;
        }
        let typed = [Some(from_arguments(&text)), from_prompt(&text)].into_iter().flatten().flatten();
        let typed = typed.filter_map(|directive| match directive.command { CheckCommand::Arm(script) => Some(script), _ => None });
        for script in typed.chain(from_agents_file(&text)).chain(from_command_file(&text)) {
            prop_assert!(!script.command.is_empty() && !script.command.contains('\r'));
        }
    }
}
