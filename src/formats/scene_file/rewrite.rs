//! Edits TOML text until it parses to given values, and leaves the rest of it byte for byte.
//!
//! `toml_edit` supplies only the spans: its writer normalizes line endings and reorders dotted keys.

use std::ops::Range;

use toml::{Table, Value};
use toml_edit::{Document, Item, Key, TableLike};

use super::diff::{are_equal, find_unmatched_range};
use super::encoding::{EncodedText, Splice};

/// Removals come first, so that no insertion is positioned relative to text that is then removed.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Remove,
    Write,
}

/// The text of `target`, as an edit of `source`. Removed keys of `commented_table` become comments.
/// Returns `None` if `source` is not TOML, or if the edited text does not parse to `target`.
pub fn rewrite_text(source: &EncodedText, target: &Table, commented_table: &str) -> Option<EncodedText> {
    let mut result = source.clone();
    for pass in [Pass::Remove, Pass::Write] {
        let (document, current) = (Document::parse(result.text.as_str()).ok()?, result.text.parse().ok()?);
        let mut editor =
            Editor { text: &result.text, pass, commented_table, splices: Vec::new(), new_sections: String::new() };
        editor.edit_table(document.as_table(), &current, target, &[], &[])?;
        result = result.apply_splices(&editor.into_splices());
    }
    are_equal(&Value::Table(result.text.parse().ok()?), &Value::Table(target.clone())).then_some(result)
}

struct Editor<'a> {
    text: &'a str,
    pass: Pass,
    commented_table: &'a str,
    splices: Vec<Splice>,
    /// Tables to append to the text.
    new_sections: String,
}

impl Editor<'_> {
    fn into_splices(mut self) -> Vec<Splice> {
        if !self.new_sections.is_empty() {
            let sections = std::mem::take(&mut self.new_sections);
            // Each section starts with an empty line, and has no final line ending.
            let ends_line = self.text.is_empty() || self.text.ends_with('\n');
            self.insert_text(self.text.len(), format!("{}\n", &sections[usize::from(ends_line)..]));
        }
        // Stable: at one offset, a table's keys were inserted before the sections that follow it.
        self.splices.sort_by_key(|splice| splice.range.start);
        self.splices
    }

    fn insert_text(&mut self, offset: usize, text: String) {
        self.splices.push(Splice { range: offset..offset, text });
    }

    fn remove_text(&mut self, range: Range<usize>) {
        self.splices.push(Splice { range, text: String::new() });
    }

    fn find_line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |index| index + 1)
    }

    /// The offset of the line ending, or of the end of the text.
    fn find_line_end(&self, offset: usize) -> usize {
        self.text[offset..].find(['\r', '\n']).map_or(self.text.len(), |index| offset + index)
    }

    fn find_next_line(&self, offset: usize) -> usize {
        self.text[offset..].find('\n').map_or(self.text.len(), |index| offset + index + 1)
    }

    /// Edits a table that is not inline. `path` leads to it from the root, and `dotted_path` from its section's header.
    fn edit_table(
        &mut self,
        table: &toml_edit::Table,
        current: &Table,
        target: &Table,
        path: &[&str],
        dotted_path: &[&str],
    ) -> Option<()> {
        let mut changed_entries = Vec::new();
        for (key, item) in table {
            match target.get(key) {
                Some(value) if are_equal(&current[key], value) => {}
                Some(value) => changed_entries.push((key, item, value)),
                None => {
                    self.remove_item(table.key(key)?, item, *path.first().unwrap_or(&key) == self.commented_table)?
                }
            }
        }
        // Dotted keys are in this table's own section, so they precede its new keys; other sections follow them.
        let is_section = |item: &Item| item.is_array_of_tables() || item.as_table().is_some_and(|it| !it.is_dotted());
        let edit_entries = |editor: &mut Self, edits_sections: bool| {
            for &(key, item, value) in changed_entries.iter().filter(|entry| is_section(entry.1) == edits_sections) {
                let dotted_path = if edits_sections { Vec::new() } else { [dotted_path, &[key]].concat() };
                editor.edit_item(item, &current[key], value, &[path, &[key]].concat(), &dotted_path)?;
            }
            Some(())
        };
        edit_entries(self, false)?;
        if self.pass == Pass::Write {
            let added = target.iter().filter(|(key, _)| !current.contains_key(*key));
            self.insert_entries(table, added, path, dotted_path)?;
        }
        edit_entries(self, true)
    }

    fn edit_item(
        &mut self,
        item: &Item,
        current: &Value,
        target: &Value,
        path: &[&str],
        dotted: &[&str],
    ) -> Option<()> {
        match item {
            Item::Value(value) => self.edit_value(value, current, target),
            Item::Table(table) => self.edit_table(table, current.as_table()?, target.as_table()?, path, dotted),
            _ => {
                let tables: Vec<_> = item.as_array_of_tables()?.iter().collect();
                self.edit_sections(&tables, current.as_array()?, target.as_array()?, path)
            }
        }
    }

    fn insert_entries<'a>(
        &mut self,
        table: &toml_edit::Table,
        entries: impl Iterator<Item = (&'a String, &'a Value)>,
        path: &[&str],
        dotted_path: &[&str],
    ) -> Option<()> {
        let (mut lines, mut sections) = (String::new(), String::new());
        for (key, value) in entries {
            match value {
                Value::Table(table) if path.is_empty() => sections += &format_section(&[key], table, false),
                Value::Array(array) if path.is_empty() && array.first().is_some_and(Value::is_table) => {
                    sections += &format_sections(&[key], array)?
                }
                _ => lines += &format_line(&[dotted_path, &[key]].concat(), value),
            }
        }
        self.new_sections += &sections;
        if lines.is_empty() {
            return Some(());
        }
        let last_value_end = table.get_values().iter().filter_map(|(_, value)| Some(value.span()?.end)).max();
        match last_value_end {
            Some(end) => self.insert_text(self.find_line_end(end), lines),
            None if path.is_empty() => self.insert_text(0, format!("{}\n", &lines[1..])),
            // Only its subtables have headers.
            None if table.is_implicit() => self.new_sections += &format!("\n\n[{}]{lines}", format_path(path)),
            None => self.insert_text(self.find_line_end(table.span()?.start), lines),
        }
        Some(())
    }

    /// Edits an array of `[[tables]]`.
    fn edit_sections(
        &mut self,
        tables: &[&toml_edit::Table],
        current: &[Value],
        target: &[Value],
        path: &[&str],
    ) -> Option<()> {
        let unmatched = find_unmatched_range(current, target);
        for (index, target_index) in pair_indices(current.len(), target.len(), &unmatched) {
            self.edit_table(tables[index], current[index].as_table()?, target[target_index].as_table()?, path, &[])?;
        }
        if target.len() < current.len() {
            tables[unmatched].iter().try_for_each(|table| self.remove_table(table, false))?;
        } else if self.pass == Pass::Write && !unmatched.is_empty() {
            let sections = format_sections(path, &target[unmatched.clone()])?;
            match unmatched.start.checked_sub(1) {
                Some(previous) => self.insert_text(self.find_line_end(find_table_end(tables[previous])), sections),
                None => {
                    let offset = self.find_line_start(tables[0].span()?.start);
                    self.insert_text(offset, format!("{}\n\n", sections.trim_start()));
                }
            }
        }
        Some(())
    }

    fn remove_item(&mut self, key: &Key, item: &Item, comments_out: bool) -> Option<()> {
        match item {
            Item::Value(value) => self.remove_lines(key.span()?.start..value.span()?.end, comments_out),
            Item::Table(table) => self.remove_table(table, comments_out)?,
            _ => item.as_array_of_tables()?.iter().try_for_each(|table| self.remove_table(table, comments_out))?,
        }
        Some(())
    }

    fn remove_table(&mut self, table: &toml_edit::Table, comments_out: bool) -> Option<()> {
        if !table.is_implicit() && !table.is_dotted() {
            let header = table.span()?.start;
            let previous_line = self.find_line_start(self.find_line_start(header).saturating_sub(1));
            let follows_empty_line = !comments_out && self.text[previous_line..header].trim().is_empty();
            self.remove_lines(if follows_empty_line { previous_line } else { header }..header, comments_out);
        }
        table.iter().try_for_each(|(key, item)| self.remove_item(table.key(key)?, item, comments_out))
    }

    fn remove_lines(&mut self, span: Range<usize>, comments_out: bool) {
        let (mut start, end) = (self.find_line_start(span.start), self.find_next_line(span.end));
        if !comments_out {
            return self.remove_text(start..end);
        }
        while start < end {
            self.insert_text(start, "# ".into());
            start = self.find_next_line(start);
        }
    }

    fn edit_value(&mut self, value: &toml_edit::Value, current: &Value, target: &Value) -> Option<()> {
        let has_dotted_keys =
            |table: &toml_edit::InlineTable| table.get_values().iter().any(|(path, _)| path.len() > 1);
        match (value, current, target) {
            _ if are_equal(current, target) => {}
            (toml_edit::Value::Array(array), Value::Array(current), Value::Array(target)) => {
                let (elements, unmatched) = (Vec::from_iter(array), find_unmatched_range(current, target));
                for (index, target_index) in pair_indices(current.len(), target.len(), &unmatched) {
                    self.edit_value(elements[index], &current[index], &target[target_index])?;
                }
                let spans: Vec<_> = elements.iter().map(|element| element.span()).collect::<Option<_>>()?;
                if target.len() < current.len() {
                    self.remove_elements(&spans, |index| unmatched.contains(&index));
                } else {
                    let added = target[unmatched.clone()].iter().map(Value::to_string).collect();
                    self.insert_elements(value.span()?, &spans, unmatched.start, added);
                }
            }
            (toml_edit::Value::InlineTable(table), Value::Table(current), Value::Table(target))
                if !has_dotted_keys(table) =>
            {
                let (mut spans, mut is_removed) = (Vec::new(), Vec::new());
                for (key, element) in table {
                    spans.push(table.key(key)?.span()?.start..element.span()?.end);
                    is_removed.push(!target.contains_key(key));
                    self.edit_value(element, &current[key], target.get(key).unwrap_or(&current[key]))?;
                }
                self.remove_elements(&spans, |index| is_removed[index]);
                let added = target.iter().filter(|(key, _)| !current.contains_key(*key));
                let added = added.map(|(key, value)| format!("{} = {value}", format_path(&[key]))).collect();
                self.insert_elements(value.span()?, &spans, spans.len(), added);
            }
            _ if self.pass == Pass::Write => {
                self.splices.push(Splice { range: value.span()?, text: target.to_string() })
            }
            _ => {}
        }
        Some(())
    }

    /// The offset of the comma that follows an element of an inline array or table.
    fn find_comma(&self, mut offset: usize) -> Option<usize> {
        loop {
            offset = self.text.len() - self.text[offset..].trim_start().len();
            match self.text.as_bytes().get(offset)? {
                b'#' => offset = self.find_next_line(offset),
                byte => return (*byte == b',').then_some(offset),
            }
        }
    }

    /// Whether only white space precedes an element on its line, and only a comma and a comment follow it.
    fn has_own_line(&self, span: &Range<usize>) -> bool {
        let rest = self.text[span.end..self.find_line_end(span.end)].trim_start_matches([' ', '\t', ',']);
        self.text[self.find_line_start(span.start)..span.start].trim().is_empty()
            && (rest.is_empty() || rest.starts_with('#'))
    }

    fn remove_elements(&mut self, spans: &[Range<usize>], is_removed: impl Fn(usize) -> bool) {
        let mut last_kept_end = None;
        for (index, span) in spans.iter().enumerate() {
            if !is_removed(index) {
                last_kept_end = Some(span.end);
                continue;
            }
            match self.find_comma(span.end) {
                _ if self.has_own_line(span) => self.remove_lines(span.clone(), false),
                Some(comma) => {
                    let end = self.text.len() - self.text[comma + 1..].trim_start_matches(' ').len();
                    self.remove_text(span.start..end)
                }
                None => {
                    // The last element takes the preceding comma with it, unless a comment may lie between them.
                    let start = last_kept_end.filter(|&end| end >= self.find_line_start(span.start));
                    self.remove_text(start.unwrap_or(span.start)..span.end)
                }
            }
        }
    }

    /// Inserts `elements` before the one at `index`. `spans` are those of the existing ones in `container`.
    fn insert_elements(
        &mut self,
        container: Range<usize>,
        spans: &[Range<usize>],
        index: usize,
        elements: Vec<String>,
    ) {
        if self.pass != Pass::Write || elements.is_empty() {
            return;
        }
        match spans[..index].last() {
            Some(previous) if self.has_own_line(previous) => {
                let indent = &self.text[self.find_line_start(previous.start)..previous.start];
                let lines = elements.iter().map(|element| format!("\n{indent}{element},")).collect();
                if self.find_comma(previous.end).is_none() {
                    self.insert_text(previous.end, ",".into());
                }
                self.insert_text(self.find_line_end(previous.end), lines);
            }
            Some(previous) => self.insert_text(previous.end, format!(", {}", elements.join(", "))),
            None if spans.is_empty() => self.insert_text(container.start + 1, elements.join(", ")),
            None => self.insert_text(container.start + 1, format!("{}, ", elements.join(", "))),
        }
    }
}

/// The indices of the elements that correspond in two arrays, the longer of which has `unmatched` too.
fn pair_indices(
    first_length: usize,
    second_length: usize,
    unmatched: &Range<usize>,
) -> impl Iterator<Item = (usize, usize)> + use<> {
    let (start, common_length) = (unmatched.start, first_length.min(second_length));
    (0..common_length).map(move |index| match index < start {
        true => (index, index),
        false => (index + first_length - common_length, index + second_length - common_length),
    })
}

/// The end of the last header or value of a table and its subtables.
fn find_table_end(table: &toml_edit::Table) -> usize {
    let find_item_end = |item: &Item| match item {
        Item::Table(table) => find_table_end(table),
        Item::ArrayOfTables(tables) => tables.iter().map(find_table_end).max().unwrap_or(0),
        _ => item.span().map_or(0, |span| span.end),
    };
    TableLike::iter(table)
        .map(|(_, item)| find_item_end(item))
        .fold(table.span().map_or(0, |span| span.start), usize::max)
}

fn format_path(path: &[&str]) -> String {
    path.iter().map(|&key| Key::new(key).to_string()).collect::<Vec<_>>().join(".")
}

/// A line ending, then the entry. An array of several tables or strings gets a line for each.
fn format_line(path: &[&str], value: &Value) -> String {
    match value.as_array().filter(|array| array.len() > 1 && (array[0].is_table() || array[0].is_str())) {
        Some(array) => {
            let lines: String = array.iter().map(|element| format!("    {element},\n")).collect();
            format!("\n{} = [\n{lines}]", format_path(path))
        }
        None => format!("\n{} = {value}", format_path(path)),
    }
}

fn format_section(path: &[&str], table: &Table, is_array_element: bool) -> String {
    let header = if is_array_element { format!("[{}]", format_path(path)) } else { format_path(path) };
    let lines: String = table.iter().map(|(key, value)| format_line(&[key], value)).collect();
    format!("\n\n[{header}]{lines}")
}

fn format_sections(path: &[&str], tables: &[Value]) -> Option<String> {
    tables.iter().map(|table| Some(format_section(path, table.as_table()?, true))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewrite_string(source: &str, target: &str) -> Option<String> {
        Some(rewrite_text(&EncodedText::from_bytes(source.into()), &target.parse().unwrap(), "kept")?.text)
    }

    #[test]
    fn rewrite_preserves_layout_and_comments() {
        for (source, expected) in [
            ("a = [1, 2, 3]", "a = [1, 3]"),
            ("a = [1, 2, 3] # c", "a = [1] # c"),
            ("a = { b = 1, c = 2 }", "a = { b = 1, d = 3 }"),
            ("a = [\n  1, # c\n  2, # d\n]", "a = [\n  2, # d\n]"),
            ("a = [\n  1 # c\n]", "a = [\n  1, # c\n  2,\n]"),
            ("a.b = 1 # c\nd = 2\n", "a.b = 1 # c\na.e = 3\nd = 2\n"),
            ("[[a]]\nb = 1\n\n[c]\n", "[[a]]\nb = 1\n\n[[a]]\nb = 2\n\n[c]\n"),
            ("[a]\nb = 1\n\n[c]\nd = 1\n\n[e]\n", "[a]\nb = 1\n\n[e]\n"),
            ("[kept]\na = [\n1] # c\nb = 2", "[kept]\n# a = [\n# 1] # c\nb = 2"),
        ] {
            assert_eq!(rewrite_string(source, expected).as_deref(), Some(expected));
        }
    }

    /// Each key has one type, as in a scene file: `t` a table, `l` an array of tables, `n` an array of numbers.
    fn generate_table(random: &mut fastrand::Rng, depth: u32) -> Table {
        let mut table = Table::new();
        for key in ["a", "t1", "n", "l", "b", "t2"] {
            let count = random.usize(1..4);
            let value: Value = match &key[..1] {
                _ if random.bool() => continue,
                "t" | "l" if depth == 0 => continue,
                "t" => generate_table(random, depth - 1).into(),
                "l" => Value::Array((0..count).map(|_| generate_table(random, 0).into()).collect()),
                "n" => Value::Array((1..count).map(|_| random.i64(0..3).into()).collect()),
                _ => random.i64(0..2).into(),
            };
            table.insert(key.into(), value);
        }
        table
    }

    #[test]
    fn rewritten_random_documents_parse_to_target() {
        fn format_dotted(path: &[&str], value: &Value) -> String {
            match value.as_table().filter(|table| !table.is_empty()) {
                Some(table) => {
                    table.iter().map(|(key, value)| format_dotted(&[path, &[key]].concat(), value)).collect()
                }
                None => format_line(path, value),
            }
        }
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let [source, target] = [(); 2].map(|()| generate_table(&mut random, 2));
            let inline: String = source.iter().map(|(key, value)| format_line(&[key], value)).collect();
            let dotted = source.iter().map(|(key, value)| format_dotted(&[key], value)).collect();
            for text in [source.to_string(), toml::to_string_pretty(&source).unwrap(), inline, dotted] {
                for text in [text.trim().to_owned(), text.replace('\n', " # c\r\n")] {
                    let rewritten = rewrite_string(&text, &target.to_string());
                    assert_eq!(rewritten.map(|text| text.parse().unwrap()), Some(target.clone()), "from\n{text}");
                }
            }
        }
    }
}
