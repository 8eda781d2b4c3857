//! Evaluating the modules of an image, in order.
//!
//! The engine links a whole graph before it runs any of it, but the exports of a CommonJS module are known only once
//! it has run. So the graph is walked here, and the engine gets one module at a time, or one cycle of them, after all
//! that it imports. No code then runs while the engine has a module half read, which it would not survive.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::promise::PromiseState;
use rquickjs::runtime::UserDataGuard;
use rquickjs::{Ctx, Error, JsLifetime, Module, Object, Promise, Result};
use tenon_model::protocol::ImportKind;
use tenon_model::{Code, Diagnostic, did_you_mean};

use super::commonjs::Facade;
use super::{failure, native, trace};
use crate::image::{Format, Image, ImportSite, ModuleId};
use crate::{engine, sdk};

pub(super) struct Modules<'js> {
    pub(super) ctx: Ctx<'js>,
    pub(super) image: Rc<Image>,
    pub(super) native: Object<'js>,
    pub(super) slots: Vec<RefCell<Slot<'js>>>,
}

#[derive(Default)]
pub(super) struct Slot<'js> {
    state: State,
    declared: Option<Module<'js>>,
    /// The object whose `exports` are what `require` gives.
    pub(super) record: Option<Object<'js>>,
    /// What a facade has declared, until it is evaluated.
    pub(super) export_names: BTreeSet<String>,
}

/// Answers the engine when it meets an import.
pub(super) struct Linker;

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Fresh,
    /// A walk has reached it, and it has not yet run to its end or its first `await`.
    Open,
    Started,
}

// SAFETY: `'js` is the only lifetime in the type, and `Changed` is the same type with another.
unsafe impl<'js> JsLifetime<'js> for Modules<'js> {
    type Changed<'to> = Modules<'to>;
}

impl<'js> Modules<'js> {
    pub(super) fn install(ctx: &Ctx<'js>, image: Rc<Image>, native: Object<'js>) -> Result<()> {
        let slots = image.modules.iter().map(|_| RefCell::default()).collect();
        ctx.store_userdata(Self { ctx: ctx.clone(), image, native, slots }).map(drop).map_err(|_| Error::Unknown)
    }

    pub(super) fn of<'a>(ctx: &'a Ctx<'js>) -> Result<UserDataGuard<'a, Self>> {
        ctx.userdata().ok_or(Error::Unknown)
    }

    /// The exports of one of the SDK's modules. One that failed for want of stack would stay broken for good.
    pub(super) fn load_sdk(&self, path: &str) -> Result<Object<'js>> {
        let id = self.find(path)?;
        if self.state(id) != State::Started {
            engine::with_headroom(&self.ctx, || self.evaluate(id))?;
        }
        self.namespace(id)
    }

    /// Runs a module after all that it imports. The promise is pending if one of them awaits at its top level.
    pub(super) fn evaluate(&self, root: ModuleId) -> Result<Promise<'js>> {
        let mut open = Vec::new();
        let walked = self.walk(root, &mut open);
        for id in open {
            self.set_state(id, State::Fresh);
        }
        walked?;
        Ok(self.declare(root)?.eval()?.1)
    }

    pub(super) fn namespace(&self, id: ModuleId) -> Result<Object<'js>> {
        self.declare(id)?.namespace()
    }

    pub(super) fn find(&self, path: &str) -> Result<ModuleId> {
        self.image.find(path).ok_or_else(|| Error::new_loading(path))
    }

    /// Only what the build resolved for this importer can be had, which keeps the SDK's inner modules to itself.
    pub(super) fn resolve(&self, importer: &str, specifier: &str, kind: ImportKind) -> Result<ModuleId> {
        let mut imports = self.image.find(importer).into_iter().flat_map(|id| &self.image.modules[id].imports);
        let import = imports.find(|import| import.site.specifier == specifier && import.site.form.kind() == kind);
        let problem = match import.map(|import| &import.target) {
            Some(Ok(id)) => return Ok(*id),
            Some(Err(unresolved)) => unresolved.problem(),
            None => Diagnostic::error(Code::Import, format!("cannot load {specifier:?}: its name is computed"))
                .help("write the name as a string literal, so that the module is compiled with the rest"),
        };
        let error = failure::error(&self.ctx, &problem)?;
        if kind == ImportKind::Require {
            // What packages look for when they probe for an optional module.
            error.set("code", "MODULE_NOT_FOUND")?;
        }
        Err(self.ctx.throw(error.into_value()))
    }

    /// Finds the cycles with the path-based algorithm for strongly connected components, and starts each as it closes.
    fn walk(&self, root: ModuleId, open: &mut Vec<ModuleId>) -> Result<()> {
        // Where in `open` each group starts that may yet turn out to be one cycle with those before it.
        let mut groups: Vec<usize> = Vec::new();
        let mut path = Vec::new();
        let mut next = Some(root);
        loop {
            match next.map(|id| (id, self.state(id))) {
                Some((_, State::Started)) => {}
                Some((id, State::Fresh)) => {
                    self.set_state(id, State::Open);
                    groups.push(open.len());
                    path.push((open.len(), self.image.modules[id].static_imports()));
                    open.push(id);
                }
                Some((id, State::Open)) => {
                    let place = open.iter().rposition(|known| *known == id).ok_or_else(|| self.required_early(id))?;
                    groups.truncate(groups.partition_point(|start| *start <= place));
                }
                None => {
                    let finished = path.pop().map(|(place, _)| place);
                    if let Some(start) = groups.pop_if(|start| Some(*start) == finished) {
                        self.start(&open[start..])?;
                        open.drain(start..).for_each(|id| self.set_state(id, State::Started));
                    }
                }
            }
            let Some((_, imports)) = path.last_mut() else { return Ok(()) };
            next = imports.next().map(|(_, target)| target);
        }
    }

    /// Given the first module of a cycle, the engine runs the others.
    fn start(&self, group: &[ModuleId]) -> Result<()> {
        let (_, promise) = self.declare(group[0])?.eval().map_err(|error| self.explain_link(group, error))?;
        if promise.state() == PromiseState::Rejected {
            native::mark_handled(promise.as_value());
            return promise.result().unwrap_or(Ok(()));
        }
        Ok(())
    }

    fn declare(&self, id: ModuleId) -> Result<Module<'js>> {
        if let Some(module) = self.slots[id].borrow().declared.clone() {
            return Ok(module);
        }
        let module = if self.image.modules[id].format == Format::EcmaScript {
            // SAFETY: the host hands back only images that this program built, and the image outlives the engine.
            unsafe { Module::load(self.ctx.clone(), self.image.body(id)) }?
        } else {
            self.require(id)?;
            Module::declare_def::<Facade, _>(self.ctx.clone(), &*self.image.modules[id].path)?
        };
        self.slots[id].borrow_mut().declared = Some(module.clone());
        Ok(module)
    }

    /// The engine says that an export is missing, but not who asked for it.
    fn explain_link(&self, group: &[ModuleId], error: Error) -> Error {
        let thrown = self.ctx.catch();
        let mut imports = group.iter().flat_map(|id| {
            let importer = &self.image.modules[*id];
            importer.static_imports().map(move |(site, target)| (&importer.path, site, target))
        });
        match imports.find_map(|(importer, site, target)| self.missing_export(importer, site, target)) {
            Some(explained) => failure::raise(&self.ctx, explained),
            None if error.is_exception() => self.ctx.throw(thrown),
            None => error,
        }
    }

    fn missing_export(&self, importer: &str, site: &ImportSite, target: ModuleId) -> Option<Result<Object<'js>>> {
        let namespace = (self.state(target) == State::Started).then(|| self.namespace(target).ok())??;
        let exports: Vec<String> = namespace.own_keys(rquickjs::Filter::new().string()).flatten().collect();
        let name = site.names.iter().find(|name| !exports.contains(name))?;
        let help = match did_you_mean(name, exports.iter().map(String::as_str)) {
            Some(known) => format!("did you mean `{known}`?"),
            None if name == "default" => "name what you import, in braces".to_owned(),
            None if sdk::holds(&self.image.modules[target].path) => format!("it exports {}", exports.join(", ")),
            None => "export it there; if it is only a type, write `import type` or `export type`".to_owned(),
        };
        let problem = Diagnostic::error(Code::Import, format!("{:?} has no export `{name}`", site.specifier));
        Some(failure::error(&self.ctx, &problem.help(help)).and_then(|error| {
            trace::restack(&error, &[format!("at {importer}:{}", site.line)])?;
            Ok(error)
        }))
    }

    fn required_early(&self, id: ModuleId) -> Error {
        let message = format!("{} is required while it is still being imported", self.image.modules[id].path);
        let help = "break the cycle between the ES module and the CommonJS module";
        failure::throw(&self.ctx, &Diagnostic::error(Code::Import, message).help(help))
    }

    fn state(&self, id: ModuleId) -> State {
        self.slots[id].borrow().state
    }

    fn set_state(&self, id: ModuleId, state: State) {
        self.slots[id].borrow_mut().state = state;
    }
}

impl Resolver for Linker {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        importer: &str,
        specifier: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        let modules = Modules::of(ctx)?;
        let id = modules.resolve(importer, specifier, ImportKind::Import)?;
        // A walk has been to whatever is imported statically, so this is an `import()`.
        if modules.state(id) == State::Fresh {
            modules.evaluate(id)?;
        }
        Ok(modules.image.modules[id].path.clone())
    }
}

impl Loader for Linker {
    fn load<'js>(&mut self, ctx: &Ctx<'js>, path: &str, _: Option<ImportAttributes<'js>>) -> Result<Module<'js>> {
        let modules = Modules::of(ctx)?;
        modules.declare(modules.find(path)?)
    }
}
