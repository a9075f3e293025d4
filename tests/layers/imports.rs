//! Finds which files each source file imports from, through any re-exports.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

/// A path from the root of the crate, such as `["redis", "keys", "Kind"]`.
type Path = Vec<String>;

pub struct Source {
    /// The code of each module, by its path.
    modules: BTreeMap<Path, Module>,
}

struct Module {
    file: String,
    /// What each `use` brings into scope, by the name that it gets.
    imports: BTreeMap<String, Path>,
    /// The paths that its own code relies on, as they are written.
    used: Vec<Path>,
}

impl Source {
    /// Takes each file's path from `src/`, with its text.
    pub fn new<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let patterns = Patterns::new();
        let parse = |(file, text): (&str, &str)| {
            let mut path = segments(&file.trim_end_matches(".rs").replace('/', "::"));
            path.pop_if(|last| last == "mod" || last == "lib");
            (path, patterns.parse(file, text))
        };
        let modules = files.into_iter().map(parse).collect();
        Self { modules }
    }

    /// For each file, the other files and the crates that it uses. Only a file's name ends in `.rs`.
    pub fn dependencies(&self) -> BTreeMap<&str, BTreeSet<&str>> {
        let mut all = BTreeMap::new();
        for (path, module) in &self.modules {
            let mut targets = BTreeSet::new();
            for used in &module.used {
                match self.absolute(path, used) {
                    Some(absolute) => targets.insert(self.defining_file(&absolute)),
                    None => targets.insert(used[0].as_str()),
                };
            }
            targets.remove(module.file.as_str());
            all.insert(module.file.as_str(), targets);
        }
        all
    }

    /// `None` for a path into another crate.
    fn absolute(&self, module: &[String], path: &[String]) -> Option<Path> {
        let (first, rest) = path.split_first()?;
        let child = [module, &path[..1]].concat();
        match first.as_str() {
            "crate" => Some(rest.to_vec()),
            "self" => Some([module, rest].concat()),
            "super" => {
                let levels = path.iter().take_while(|name| *name == "super").count();
                Some([&module[..module.len() - levels], &path[levels..]].concat())
            }
            _ if self.modules.contains_key(&child) => Some([module, path].concat()),
            _ => {
                let imported = self.modules[module].imports.get(first)?;
                let imported = Some(imported).filter(|imported| imported[0] != *first)?;
                Some([&self.absolute(module, imported)?, rest].concat())
            }
        }
    }

    fn defining_file(&self, path: &[String]) -> &str {
        let is_module = |length: &usize| self.modules.contains_key(&path[..*length]);
        let length = (0..=path.len())
            .rfind(is_module)
            .expect("lib.rs is a module");
        let (module, rest) = path.split_at(length);
        match self.absolute(module, rest) {
            Some(original) if original != path => self.defining_file(&original),
            _ => &self.modules[module].file,
        }
    }
}

struct Patterns {
    comment: Regex,
    statement: Regex,
    path: Regex,
}

impl Patterns {
    fn new() -> Self {
        let pattern = |text: &str| Regex::new(text).unwrap();
        Self {
            comment: pattern(r"(?m)^ *//.*$"),
            statement: pattern(r"(?m)^ *(pub[a-z()]* )?use ([^;]+);"),
            path: pattern(r"[A-Za-z0-9_]+(::[A-Za-z0-9_]+)*"),
        }
    }

    fn parse(&self, file: &str, text: &str) -> Module {
        let outside_tests = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let code = self.comment.replace_all(outside_tests, "");
        let body = self.statement.replace_all(&code, "");
        let written: Vec<Path> = self
            .path
            .find_iter(&body)
            .map(|found| segments(found.as_str()))
            .collect();

        let mut imports = BTreeMap::new();
        let mut used: Vec<Path> = written
            .iter()
            .filter(|path| path.len() > 1)
            .cloned()
            .collect();
        for statement in self.statement.captures_iter(&code) {
            let is_re_export = statement.get(1).is_some();
            for (name, path) in leaves(&statement[2]) {
                if !is_re_export || written.iter().any(|path| path[0] == name) {
                    used.push(path.clone());
                }
                imports.insert(name, path);
            }
        }
        let file = file.to_owned();
        Module {
            file,
            imports,
            used,
        }
    }
}

fn segments(path: &str) -> Path {
    path.split("::").map(str::to_owned).collect()
}

/// Each name that the tree of a `use` brings into scope, with its path.
fn leaves(tree: &str) -> Vec<(String, Path)> {
    let mut found = Vec::new();
    let mut prefixes = vec![String::new()];
    for piece in format!("{tree},").split_inclusive(['{', '}', ',']) {
        let (text, mark) = piece.split_at(piece.len() - 1);
        let full = format!("{}{}", prefixes.last().unwrap(), text.trim());
        if mark == "{" {
            prefixes.push(full);
            continue;
        }
        if !text.trim().is_empty() {
            let (path, alias) = full
                .split_once(" as ")
                .map_or((&*full, None), |(path, alias)| (path, Some(alias)));
            let path = segments(path.trim_end_matches("::self"));
            found.push((alias.unwrap_or(path.last().unwrap()).to_owned(), path));
        }
        if mark == "}" {
            prefixes.pop();
        }
    }
    found
}
