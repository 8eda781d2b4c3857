//! `require`, and how a module that is not an ES module looks to one that imports it.

use std::collections::BTreeSet;

use rquickjs::function::This;
use rquickjs::module::{Declarations, Exports, ModuleDef};
use rquickjs::object::Property;
use rquickjs::{CatchResultExt, Ctx, Function, Object, Result, Value};
use tenon_model::protocol::ImportKind;
use tenon_model::{Code, Diagnostic};

use super::convert::Text;
use super::modules::Modules;
use super::{failure, web};
use crate::image::{Format, ModuleId};
use crate::{engine, sdk};

/// An ES module that exports the properties of a module which has already run.
pub(super) struct Facade;

impl<'js> Modules<'js> {
    /// The module's exports as they are now. In a cycle they are incomplete, as in Node.
    pub(super) fn require(&self, id: ModuleId) -> Result<Value<'js>> {
        let known = self.slots[id].borrow().record.clone();
        if let Some(record) = known {
            return record.get("exports");
        }
        let (ctx, module) = (&self.ctx, &self.image.modules[id]);
        let exports = match module.format {
            Format::EcmaScript => self.require_ecmascript(id)?.into_value(),
            Format::Json => ctx.json_parse(self.image.body(id))?,
            Format::Native if module.path == sdk::NATIVE => self.native.clone().into_value(),
            Format::Native => web::functions(ctx)?.into_value(),
            Format::CommonJs | Format::Empty => Object::new(ctx.clone())?.into_value(),
        };
        let record = Object::new(ctx.clone())?;
        record.set("exports", exports)?;
        self.slots[id].borrow_mut().record = Some(record.clone());
        if module.format == Format::CommonJs {
            // A module that throws is forgotten, and runs again when it is next required.
            self.run(id, &record).inspect_err(|_| self.slots[id].borrow_mut().record = None)?;
        }
        record.get("exports")
    }

    fn run(&self, id: ModuleId, record: &Object<'js>) -> Result<()> {
        let require = Function::new(self.ctx.clone(), move |ctx: Ctx<'js>, Text(specifier): Text| {
            let modules = Modules::of(&ctx)?;
            modules.require(modules.resolve(&modules.image.modules[id].path, &specifier, ImportKind::Require)?)
        })?;
        let path = &*self.image.modules[id].path;
        let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
        let exports: Value = record.get("exports")?;
        record.set("id", path)?;
        // SAFETY: the host hands back only images that this program built.
        let body: Function = unsafe { engine::run_script(&self.ctx, self.image.body(id)) }?.get()?;
        body.call::<_, ()>((This(exports.clone()), exports, require, record.clone(), path, folder))?;
        record.set("loaded", true)
    }

    fn require_ecmascript(&self, id: ModuleId) -> Result<Object<'js>> {
        self.evaluate(id)?.result::<()>().unwrap_or_else(|| {
            let message = format!("{} cannot be required: it uses top-level await", self.image.modules[id].path);
            Err(failure::throw(&self.ctx, &Diagnostic::error(Code::Import, message).help("load it with import()")))
        })?;
        let namespace = self.namespace(id)?;
        if !namespace.contains_key("default")? {
            return Ok(namespace);
        }
        // Code compiled to CommonJS finds a default export only behind this mark, which a namespace cannot take.
        let marked = Object::new(self.ctx.clone())?;
        for export in namespace.props::<String, Value>() {
            let (name, value) = export?;
            marked.set(name, value)?;
        }
        marked.prop("__esModule", Property::from(true).configurable())?;
        Ok(marked)
    }

    /// The names of a facade, other than `default`: the object's keys, and what importers ask for that it has in
    /// another way, such as a static method. An empty module has whatever they ask for.
    fn export_names(&self, id: ModuleId, exports: &Value<'js>) -> Result<BTreeSet<String>> {
        let Some(object) = exports.as_object() else { return Ok(BTreeSet::new()) };
        let mut names = BTreeSet::new();
        if !exports.is_array() {
            names.extend(object.keys::<String>().flatten());
        }
        let imports = self.image.modules.iter().flat_map(|module| module.static_imports());
        for name in imports.filter(|(_, target)| *target == id).flat_map(|(site, _)| &site.names) {
            if !names.contains(name) && (self.image.modules[id].format == Format::Empty || object.contains_key(name)?) {
                names.insert(name.clone());
            }
        }
        names.retain(|name| name != "default" && !name.contains('\0'));
        Ok(names)
    }
}

impl ModuleDef for Facade {
    fn declare<'js>(declarations: &Declarations<'js>) -> Result<()> {
        let module = declarations.module();
        let modules = Modules::of(module.ctx())?;
        let id = modules.find(&module.name::<String>()?)?;
        let names = modules.export_names(id, &modules.require(id)?)?;
        for name in &names {
            declarations.declare(name.as_str())?;
        }
        declarations.declare("default")?;
        modules.slots[id].borrow_mut().export_names = names;
        Ok(())
    }

    fn evaluate<'js>(ctx: &Ctx<'js>, exports: &Exports<'js>) -> Result<()> {
        let modules = Modules::of(ctx)?;
        let id = modules.find(&exports.module().name::<String>()?)?;
        let mut default = modules.require(id)?;
        if let Some(object) = default.as_object().cloned() {
            let names = std::mem::take(&mut modules.slots[id].borrow_mut().export_names);
            for name in names {
                // A getter may load an optional module that is not there. That is no reason to fail every importer.
                let value = object.get::<_, Value>(&name).catch(ctx);
                exports.export(name, value.ok())?;
            }
            let was_compiled = modules.image.modules[id].format == Format::CommonJs
                && object.get::<_, Value>("__esModule")?.as_bool() == Some(true);
            if was_compiled && object.contains_key("default")? {
                default = object.get("default")?;
            }
        }
        exports.export("default", default).map(drop)
    }
}
