//! `.file`, and the table of files in a line program's header.

use rustc_hash::FxHashMap;

use super::Encode;
use crate::assembler::Assembler;
use crate::expression::{Value, integer};
use crate::source::{Cursor, shown};
use crate::{Fallible, Options, limits};

/// Stands for the folder in which the assembler ran, so that the object does not depend on where that was.
pub const HERE: &[u8] = b".";

#[derive(Clone, PartialEq, Eq)]
struct File {
    name: Vec<u8>,
    folder: usize,
    md5: Option<u128>,
}

#[derive(Default)]
pub struct FileTable {
    files: Vec<Option<File>>,
    /// Folder 0 is the one in which the compiler ran.
    first_folder: Option<Vec<u8>>,
    folders: Vec<Vec<u8>>,
    folder_numbers: FxHashMap<Vec<u8>, usize>,
}

impl Options {
    pub(super) fn mapped(&self, path: &[u8]) -> Vec<u8> {
        let replaced =
            |(old, new): &(String, String)| Some([new.as_bytes(), path.strip_prefix(old.as_bytes())?].concat());
        self.prefix_maps.iter().rev().find_map(replaced).unwrap_or_else(|| path.to_vec())
    }
}

impl FileTable {
    pub fn has(&self, number: u32) -> bool {
        self.files.get(number as usize).is_some_and(Option::is_some)
    }

    pub fn first_path(&self) -> Vec<u8> {
        let Some(file) = self.files.iter().flatten().next() else { return Vec::new() };
        match file.folder.checked_sub(1) {
            Some(folder) => [&self.folders[folder][..], &file.name].join(&b'/'),
            None => file.name.clone(),
        }
    }

    fn folder_number(&mut self, folder: &[u8]) -> usize {
        let folder = folder.strip_suffix(b"/").filter(|rest| !rest.is_empty()).unwrap_or(folder);
        if folder.is_empty() || self.first_folder.as_deref() == Some(folder) {
            return 0;
        }
        *self.folder_numbers.entry(folder.to_vec()).or_insert_with(|| {
            self.folders.push(folder.to_vec());
            self.folders.len()
        })
    }

    pub fn define(&mut self, number: u32, mut folder: Option<&[u8]>, path: &[u8], md5: Option<u128>) -> Fallible {
        let index = number as usize;
        if index > limits::SECTIONS {
            return Err(format!("a file's number cannot be more than {}", limits::SECTIONS));
        }
        if number == 0 {
            self.first_folder = folder.take().map(<[u8]>::to_vec);
        }
        let split = || path.split_at(path.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1));
        let (folder, name) = folder.map_or_else(split, |folder| (folder, path));
        let file = File { name: name.to_vec(), folder: self.folder_number(folder), md5 };
        self.files.resize(self.files.len().max(index + 1), None);
        match self.files[index].get_or_insert(file) {
            first if first.name != name => Err(format!("file {number} is `{}` already", shown(&first.name))),
            _ => Ok(()),
        }
    }
}

impl Assembler<'_> {
    /// `.file "NAME"` for the symbol table, or `.file NUMBER ["FOLDER"] "NAME" [md5 SUM]` for the line table.
    pub fn file(&mut self, cursor: &mut Cursor) -> Fallible {
        if cursor.peek() == b'"' {
            return cursor.c_string().map(|name| self.lines.object_files.push(name));
        }
        let number = self.number(cursor, "a file's number")?;
        let first = self.options.mapped(&cursor.c_string()?);
        let second = (cursor.peek() == b'"').then(|| cursor.c_string()).transpose()?;
        let md5 = cursor.eat_word("md5").then(|| integer(cursor.word()).ok_or("expected an MD5 sum")).transpose()?;
        self.lines.stop_describing_assembly();
        if number == 0 {
            self.lines.version = 5;
        }
        self.lines.files.define(number, second.as_ref().map(|_| &first[..]), second.as_ref().unwrap_or(&first), md5)
    }

    pub(super) fn write_file_table(&mut self) -> Fallible {
        let table = std::mem::take(&mut self.lines.files);
        let missing = File { name: b"<unknown>".to_vec(), folder: 0, md5: None };
        // File 0 exists from version 5 on, and is file 1 if nothing else was said.
        let zeroth = table.files.iter().flatten().next().unwrap_or(&missing);
        let files: Vec<&File> = table.files.iter().skip(1).map(|file| file.as_ref().unwrap_or(&missing)).collect();
        let mut bytes = Vec::new();
        if self.lines.version < 5 {
            table.folders.iter().for_each(|folder| bytes.c_string(folder));
            bytes.push(0);
            for file in files {
                bytes.c_string(if file.name.is_empty() { &missing.name } else { &file.name });
                [file.folder as u64, 0, 0].into_iter().for_each(|field| bytes.unsigned(field));
            }
            bytes.push(0);
            return self.data(&bytes);
        }

        let path = [gimli::DW_LNCT_path.0 as u8, gimli::DW_FORM_line_strp.0 as u8];
        bytes.extend([1, path[0], path[1]]);
        bytes.unsigned(table.folders.len() as u64 + 1);
        for folder in
            [table.first_folder.as_deref().unwrap_or(HERE)].into_iter().chain(table.folders.iter().map(Vec::as_slice))
        {
            self.flush_with_string(&mut bytes, folder)?;
        }
        let files = [vec![zeroth], files].concat();
        let has_sums = files.iter().all(|file| file.md5.is_some());
        bytes.extend([2 + u8::from(has_sums), path[0], path[1]]);
        bytes.extend([gimli::DW_LNCT_directory_index.0 as u8, gimli::DW_FORM_udata.0 as u8]);
        if has_sums {
            bytes.extend([gimli::DW_LNCT_MD5.0 as u8, gimli::DW_FORM_data16.0 as u8]);
        }
        bytes.unsigned(files.len() as u64);
        for file in files {
            self.flush_with_string(&mut bytes, &file.name)?;
            bytes.unsigned(file.folder as u64);
            bytes.extend(file.md5.filter(|_| has_sums).into_iter().flat_map(u128::to_be_bytes));
        }
        self.data(&bytes)
    }

    fn flush_with_string(&mut self, bytes: &mut Vec<u8>, text: &[u8]) -> Fallible {
        let strings = self.section_named(".debug_line_str", "MS")?;
        let label = self.in_section(strings, 0, |this| {
            let label = this.label_here();
            this.data(&[text, &[0]].concat()).map(|()| label)
        })?;
        self.flush_with(bytes, Value::symbol(label), 4)
    }
}
