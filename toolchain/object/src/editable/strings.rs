//! A string table in which a string may share the end of another.

use rustc_hash::FxHashMap;

/// The table, and the offset of each of `names`. Strings lie in the order in which they first come.
pub fn string_table<'n>(names: impl IntoIterator<Item = &'n [u8]>) -> (Vec<u8>, Vec<u32>) {
    let (mut distinct, mut places) = (vec![&b""[..]], FxHashMap::from_iter([(&b""[..], 0)]));
    let place = |name| {
        *places.entry(name).or_insert_with(|| {
            distinct.push(name);
            distinct.len() as u32 - 1
        })
    };
    let places: Vec<u32> = names.into_iter().map(place).collect();

    // Sorted by their ends, strings stand right before those that they are the end of.
    let mut order: Vec<usize> = (1..distinct.len()).collect();
    order.sort_unstable_by(|&a, &b| distinct[a].iter().rev().cmp(distinct[b].iter().rev()));
    let mut hosts: Vec<usize> = (0..distinct.len()).collect();
    for &[short, long] in order.array_windows().rev() {
        if distinct[long].ends_with(distinct[short]) {
            hosts[short] = hosts[long];
        }
    }

    let (mut table, mut ends) = (Vec::new(), vec![0; distinct.len()]);
    for index in (0..distinct.len()).filter(|&index| hosts[index] == index) {
        table.extend_from_slice(distinct[index]);
        ends[index] = table.len();
        table.push(0);
    }
    let offset = |index: usize| (ends[hosts[index]] - distinct[index].len()) as u32;
    (table, places.into_iter().map(|index| offset(index as usize)).collect())
}
