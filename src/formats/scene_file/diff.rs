//! Comparing and patching TOML values, as plain data.

use std::ops::Range;

use serde::Serialize;
use toml::{Table, Value};

/// Through text, which keeps an `f32` at its shortest decimal. `Table::try_from` would widen 0.1 to 0.10000000149.
pub fn serialize_table(value: &impl Serialize) -> Table {
    toml::to_string(value).expect("the value is a table of plain data").parse().expect("the serializer writes TOML")
}

/// Like `==`, but NaN equals itself, as `nodata = nan` must.
pub fn are_equal(first: &Value, second: &Value) -> bool {
    match (first, second) {
        (Value::Float(first), Value::Float(second)) => first == second || first.is_nan() && second.is_nan(),
        (Value::Array(first), Value::Array(second)) => {
            first.len() == second.len() && first.iter().zip(second).all(|(first, second)| are_equal(first, second))
        }
        (Value::Table(first), Value::Table(second)) => {
            first.len() == second.len()
                && first.iter().all(|(key, value)| second.get(key).is_some_and(|other| are_equal(value, other)))
        }
        _ => first == second,
    }
}

/// The indices that the longer array has and the shorter lacks. The elements before and after them correspond in order.
pub fn find_unmatched_range(first: &[Value], second: &[Value]) -> Range<usize> {
    let is_match = |(first, second): &(&Value, &Value)| are_equal(first, second);
    let common_length = first.len().min(second.len());
    let prefix_length = first.iter().zip(second).take_while(is_match).count();
    let suffix_length = first.iter().rev().zip(second.iter().rev()).take_while(is_match).count();
    let start = prefix_length.max(common_length - suffix_length);
    start..start + first.len().abs_diff(second.len())
}

/// The table at `key`, which is created if it is missing.
pub fn get_or_insert_table<'a>(parent: &'a mut Table, key: &str) -> &'a mut Table {
    let value = parent.entry(key).or_insert_with(|| Table::new().into());
    if !value.is_table() {
        *value = Table::new().into();
    }
    value.as_table_mut().expect("it was made a table")
}

/// Makes in `table` the changes that lead from `old` to `new`. `table` means the same as `old`, but may omit defaults
/// or use another notation.
pub fn patch_table(table: &mut Table, old: &Table, new: &Table) {
    table.retain(|key, _| new.contains_key(key) || !old.contains_key(key));
    for (key, new_value) in new {
        let old_value = old.get(key);
        if old_value.is_some_and(|old_value| are_equal(old_value, new_value)) {
            continue;
        }
        let key = if key == "centre" && table.contains_key("center") { "center" } else { key };
        match (table.get_mut(key), old_value) {
            _ if is_empty_array(new_value) => drop(table.remove(key)),
            (Some(value), Some(old_value)) => patch_value(value, old_value, new_value),
            // A nested table is written in full: the default of a missing key can differ from that of a missing table.
            _ => drop(table.insert(key.to_owned(), omit_empty_arrays(new_value))),
        }
    }
}

pub fn patch_value(value: &mut Value, old: &Value, new: &Value) {
    match (value, old, new) {
        _ if are_equal(old, new) => {}
        (Value::Table(table), Value::Table(old), Value::Table(new)) => patch_table(table, old, new),
        (Value::Array(array), Value::Array(old), Value::Array(new)) if array.len() == old.len() => {
            let (unmatched, mut old) = (find_unmatched_range(old, new), old.clone());
            if new.len() < old.len() {
                array.drain(unmatched.clone());
                old.drain(unmatched);
            } else {
                let (position, added) = (unmatched.start..unmatched.start, &new[unmatched]);
                array.splice(position.clone(), added.iter().map(omit_empty_arrays));
                old.splice(position, added.iter().cloned());
            }
            array.iter_mut().zip(&old).zip(new).for_each(|((value, old), new)| patch_value(value, old, new));
        }
        (value, ..) => *value = omit_empty_arrays(new),
    }
}

fn is_empty_array(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty)
}

/// Every array that may be empty is so by default.
fn omit_empty_arrays(value: &Value) -> Value {
    match value {
        Value::Array(array) => Value::Array(array.iter().map(omit_empty_arrays).collect()),
        Value::Table(table) => {
            let entries = table.iter().filter(|(_, value)| !is_empty_array(value));
            Value::Table(entries.map(|(key, value)| (key.clone(), omit_empty_arrays(value))).collect())
        }
        _ => value.clone(),
    }
}
