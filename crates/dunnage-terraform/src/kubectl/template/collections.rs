//! The functions of lists, sets and maps. A set is a sorted list.

use dunnage_syntax::{Node, json};

use super::operand::{
    Operands, Outcome, count, from_list, from_map, from_number, list, map, number, text,
};

/// Terraform's own limit.
const LONGEST_RANGE: usize = 1024;

pub fn call(name: &str, operands: Operands) -> Outcome<Option<Node>> {
    let (items, entries) = (|| operands.list(0), || map(operands.at(0)?));
    let is_filled = |item: &&Node| !item.is_null() && item.as_str() != Some("");
    let others = || Operands(operands.0.get(1..).unwrap_or_default()).all(list);
    Ok(Some(match name {
        "list" => operands.0.to_vec().into(),
        "map" => {
            let entry = |pair| Ok((Operands(pair).text(0)?, Operands(pair).at(1)?.clone()));
            from_map(operands.0.chunks(2).map(entry).collect::<Outcome<_>>()?)
        }
        "tolist" => items()?.to_vec().into(),
        "tomap" => from_map(entries()?),
        "toset" | "setunion" => set(operands.all(list)?.concat()),
        "setintersection" => {
            let others = others()?;
            set(items()?
                .iter()
                .filter(|item| others.iter().all(|other| other.contains(item)))
                .cloned())
        }
        "setsubtract" => {
            let unwanted = operands.list(1)?;
            set(items()?
                .iter()
                .filter(|item| !unwanted.contains(item))
                .cloned())
        }
        "length" => match operands.at(0)? {
            value if value.as_list().is_some() || value.as_map().is_some() => {
                value.children().count() as i64
            }
            value => text(value)?.chars().count() as i64,
        }
        .into(),
        "element" => {
            let index = count(operands.at(1)?)?.checked_rem(items()?.len());
            items()?[index.ok_or("the list is empty")?].clone()
        }
        "index" => {
            let sought = operands.at(1)?;
            (items()?
                .iter()
                .position(|item| item == sought)
                .ok_or("there is no such item")? as i64)
                .into()
        }
        "contains" => items()?.contains(operands.at(1)?).into(),
        "slice" => {
            let range = count(operands.at(1)?)?..count(operands.at(2)?)?;
            items()?
                .get(range)
                .ok_or("the list has no such range")?
                .to_vec()
                .into()
        }
        "chunklist" => match count(operands.at(1)?)? {
            0 => from_list([items()?.to_vec()]),
            size => from_list(items()?.chunks(size).map(<[Node]>::to_vec)),
        },
        "concat" => operands.all(list)?.concat().into(),
        "compact" => from_list(items()?.iter().filter(is_filled).cloned()),
        "coalesce" => operands
            .0
            .iter()
            .find(is_filled)
            .ok_or("every argument is empty")?
            .clone(),
        "coalescelist" => operands
            .0
            .iter()
            .find(|list| !list.items().is_empty())
            .ok_or("every list is empty")?
            .clone(),
        "distinct" => {
            let items = items()?;
            let firsts = items
                .iter()
                .enumerate()
                .filter(|(index, item)| !items[..*index].contains(item));
            from_list(firsts.map(|(_, item)| item.clone()))
        }
        "flatten" => flattened(items()?).into(),
        "reverse" => from_list(items()?.iter().rev().cloned()),
        "sort" => {
            let mut texts = Operands(items()?).all(text)?;
            texts.sort();
            from_list(texts)
        }
        "range" => range(operands)?,
        "keys" => from_list(entries()?.into_keys()),
        "values" => from_list(entries()?.into_values()),
        "lookup" => {
            let found = entries()?.remove(&operands.text(1)?);
            found
                .or(operands.0.get(2).cloned())
                .ok_or("there is no such key")?
        }
        "merge" => {
            let maps = operands
                .0
                .iter()
                .filter(|operand| !operand.is_null())
                .map(map);
            from_map(
                maps.collect::<Outcome<Vec<_>>>()?
                    .into_iter()
                    .flatten()
                    .collect(),
            )
        }
        "zipmap" if items()?.len() != operands.list(1)?.len() => {
            return Err("the lists differ in length".into());
        }
        "zipmap" => from_map(
            Operands(items()?)
                .all(text)?
                .into_iter()
                .zip(operands.list(1)?.to_vec())
                .collect(),
        ),
        _ => return Ok(None),
    }))
}

fn set(items: impl IntoIterator<Item = Node>) -> Node {
    let mut items: Vec<Node> = items.into_iter().collect();
    let spelt = |item: &Node| text(item).unwrap_or_else(|_| json::to_string(item));
    items.sort_by_cached_key(|item| (item.as_int(), spelt(item)));
    items.dedup();
    items.into()
}

fn flattened(items: &[Node]) -> Vec<Node> {
    let leaves = |item: &Node| item.as_list().map_or_else(|| vec![item.clone()], flattened);
    items.iter().flat_map(leaves).collect()
}

fn range(operands: Operands) -> Outcome {
    let direction = |start: f64, end: f64| if end < start { -1.0 } else { 1.0 };
    let (start, end, step) = match operands.all(number)?[..] {
        [end] => (0.0, end, direction(0.0, end)),
        [start, end] => (start, end, direction(start, end)),
        [start, end, step] => (start, end, step),
        _ => return Err("it takes one to three numbers".into()),
    };
    let numbers = (0..=LONGEST_RANGE).map(|index| start + step * index as f64);
    let numbers = numbers.take_while(|number| {
        if step < 0.0 {
            *number > end
        } else {
            *number < end
        }
    });
    let numbers = numbers.map(from_number).collect::<Outcome<Vec<_>>>()?;
    if numbers.len() > LONGEST_RANGE {
        return Err(format!("it gives more than {LONGEST_RANGE} numbers"));
    }
    Ok(numbers.into())
}
