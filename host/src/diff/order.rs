//! The fewest rows whose moving explains a new order.

use std::collections::BTreeSet;

/// `positions` are the rows' old positions, in their new order. Gives those outside the longest rising run.
pub fn moved(positions: &[usize]) -> BTreeSet<usize> {
    // For each length, where the run of that length with the lowest end stops.
    let mut ends: Vec<usize> = Vec::new();
    let mut previous = Vec::with_capacity(positions.len());
    for (at, position) in positions.iter().enumerate() {
        let length = ends.partition_point(|end| positions[*end] < *position);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = at,
            None => ends.push(at),
        }
    }
    let mut moved: BTreeSet<usize> = positions.iter().copied().collect();
    for at in std::iter::successors(ends.last().copied(), |at| previous[*at]) {
        moved.remove(&positions[at]);
    }
    moved
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::moved;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_rest_keep_their_order_and_no_fewer_would_do(order in Just((0..8).collect::<Vec<usize>>()).prop_shuffle()) {
            let moved = moved(&order);
            prop_assert!(order.iter().filter(|it| !moved.contains(it)).is_sorted());
            let rises = |kept: &u32| order.iter().filter(|it| kept >> **it & 1 == 1).is_sorted();
            let longest = (0..256).filter(rises).map(u32::count_ones).max();
            prop_assert_eq!(Some(8 - moved.len() as u32), longest);
        }
    }
}
