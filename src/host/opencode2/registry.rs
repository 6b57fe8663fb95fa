//! Our commands, tools, agents and skills in the host's drafts.
//!
//! The host stores each transform and replays it later, and one that throws disables the plugin.
//! So a transform here only probes its draft and ignores what fails.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use async_trait::async_trait;
use serde_json::json;

use super::read;
use crate::Result;
use crate::commands::catalog::CommandName;
use crate::commands::reclaim::{ListedCommand, Registry};
use crate::host::Manifest;
use crate::host::relay::forward;
use crate::sys::js::{Js, args};

pub struct Registrations {
    ctx: Js,
    engine: Js,
    commands: Vec<CommandName>,
    /// Set once a command draft with `add` has been seen. Old hosts have none.
    can_add: Rc<Cell<bool>>,
    plannotator_is_active: Rc<Cell<bool>>,
    /// The transform of the last reclaim, which the next one replaces.
    reclaimed: RefCell<Js>,
}

impl Registrations {
    pub fn new(ctx: Js, engine: Js, commands: Vec<CommandName>) -> Self {
        let reclaimed = RefCell::new(Js::UNDEFINED);
        Self { ctx, engine, commands, can_add: Rc::default(), plannotator_is_active: Rc::default(), reclaimed }
    }

    /// A domain that is missing or refuses costs only what would have been registered in it.
    pub async fn register(&self, manifest: Manifest) {
        let Manifest { tools, agents, skills } = manifest;
        let _ = self.register_commands(self.commands.clone()).await;

        let (engine, plannotator_is_active) = (self.engine.clone(), self.plannotator_is_active.clone());
        let add_tools = move |draft: &Js| {
            for tool in tools.iter().filter(|tool| !(tool.yields_to_plannotator && plannotator_is_active.get())) {
                let definition = Js::from(
                    json!({ "name": tool.name, "description": tool.description, "options": { "codemode": false } }),
                );
                definition
                    .set("input", Js::global("JSON").call("parse", args![tool.input_schema]).unwrap_or(Js::UNDEFINED));
                definition.set("execute", forward(&engine, format!("tool:{}", tool.name)));
                let _ = draft.call("add", args![definition]);
            }
        };
        let _ = self.transform("tool", add_tools).await;

        let add_agents = move |draft: &Js| {
            for agent in &agents {
                let fields = Js::of(agent);
                let fill = Js::function(move |[created, ..]| {
                    Js::global("Object").call("assign", args![created, &fields]).unwrap_or(Js::UNDEFINED)
                });
                let _ = draft.call("update", args![agent.id, fill]);
            }
        };
        let _ = self.transform("agent", add_agents).await;

        let add_skills = move |draft: &Js| {
            for skill in &skills {
                let definition = json!({
                    "id": skill.id, "name": skill.id, "description": skill.description, "content": skill.content,
                    "path": format!("/opencode-signoff/{}/SKILL.md", skill.id), "autoinvoke": false,
                });
                let _ = draft.call("add", args![definition]);
            }
        };
        let _ = self.transform("skill", add_skills).await;
    }

    async fn transform(&self, domain: &str, edit: impl Fn(&Js) + 'static) -> Result<Js> {
        let callback = Js::function(move |[draft, ..]| {
            edit(&draft);
            Js::UNDEFINED
        });
        self.ctx.get(domain).call_async("transform", args![callback]).await
    }

    async fn register_commands(&self, commands: Vec<CommandName>) -> Result<Js> {
        let (engine, can_add, plannotator_is_active) =
            (self.engine.clone(), self.can_add.clone(), self.plannotator_is_active.clone());
        let add_commands = move |draft: &Js| {
            if !draft.has_method("add") {
                return;
            }
            can_add.set(true);
            for command in commands.iter().filter(|command| !(command.is_plannotators() && plannotator_is_active.get()))
            {
                let definition = Js::from(json!({ "name": command.name, "description": command.description }));
                definition.set("execute", forward(&engine, format!("command:{}", command.runs)));
                let _ = draft.call("add", args![definition]);
            }
        };
        self.transform("command", add_commands).await
    }

    /// Leaves Plannotator its names. Plugins are listed only once all have started, so this is asked late.
    async fn yield_to_plannotator(&self) {
        let plugins = read::list(&self.ctx, "plugin").await.unwrap_or_default();
        let is_active = plugins.iter().any(|plugin| {
            plugin.text("id").to_lowercase().contains("plannotator") && plugin.get("state").text("status") == "active"
        });
        if self.plannotator_is_active.replace(is_active) != is_active {
            for domain in ["command", "tool"] {
                let _ = self.ctx.get(domain).call_async("reload", &[]).await;
            }
        }
    }

    fn with_stubs(&self) -> impl Iterator<Item = &CommandName> {
        self.commands.iter().filter(|command| command.has_stub)
    }
}

#[async_trait(?Send)]
impl Registry for Registrations {
    fn can_add(&self) -> bool {
        self.can_add.get()
    }

    fn claims(&self) -> Vec<CommandName> {
        self.with_stubs()
            .filter(|command| !(command.is_plannotators() && self.plannotator_is_active.get()))
            .cloned()
            .collect()
    }

    async fn list(&self) -> Result<Vec<ListedCommand>> {
        self.yield_to_plannotator().await;
        let entries = read::list(&self.ctx, "command").await?;
        Ok(entries
            .iter()
            .filter_map(|entry| {
                Some(ListedCommand { name: read::name(entry)?, description: entry.text("description") })
            })
            .collect())
    }

    async fn register_again(&self) -> Result<()> {
        let earlier = self.reclaimed.replace(self.register_commands(self.with_stubs().cloned().collect()).await?);
        let _ = earlier.call_async("dispose", &[]).await;
        self.ctx.get("command").call_async("reload", &[]).await.map(drop)
    }
}
