//! Working through a run's blocks on every core, in order, with only a few in memory.

use std::ops::ControlFlow;

use rayon::prelude::*;

use crate::Result;

/// A batch ends at whichever of these comes first.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_ITEMS: usize = 256;

/// Gives `take` what `work` makes of each item, in order, until it breaks off. While the other
/// cores work on one batch, this thread takes the batch before it and reads the next.
pub(crate) fn in_order<T: Send, Made: Send>(
    mut items: impl Iterator<Item = Result<T>>,
    bytes: impl Fn(&T) -> usize,
    work: impl Fn(T) -> Result<Made> + Sync,
    mut take: impl FnMut(Made) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let (mut read, mut made) = (Vec::new(), Vec::new());
    loop {
        let (batch, ready) = (std::mem::take(&mut read), std::mem::take(&mut made));
        let flow = rayon::in_place_scope(|scope| -> Result<ControlFlow<()>> {
            scope.spawn(|_| made = batch.into_par_iter().map(&work).collect());
            for result in ready {
                if take(result?)?.is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            let mut size = 0;
            while size < BATCH_BYTES
                && read.len() < BATCH_ITEMS
                && let Some(item) = items.next().transpose()?
            {
                size += bytes(&item);
                read.push(item);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        if flow.is_break() || read.is_empty() && made.is_empty() {
            return Ok(());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    /// What is taken of `count` doubled numbers, and how many of them were read.
    fn doubled(count: usize, wanted: usize, fails_at: usize) -> (Result<Vec<usize>>, usize) {
        let (mut taken, mut read) = (Vec::new(), 0);
        let outcome = in_order(
            (0..count).inspect(|_| read += 1).map(Ok),
            |_| BATCH_BYTES / 10,
            |n| (n != fails_at).then_some(2 * n).ok_or(Error::failed("bad")),
            |n| {
                taken.push(n);
                Ok(match taken.len() < wanted {
                    true => ControlFlow::Continue(()),
                    false => ControlFlow::Break(()),
                })
            },
        );
        (outcome.map(|()| taken), read)
    }

    #[test]
    fn every_item_is_taken_once_and_in_order() {
        for count in [0, 1, 11, 12, 1000] {
            let expected: Vec<usize> = (0..count).map(|n| 2 * n).collect();
            assert_eq!(doubled(count, usize::MAX, count).0.unwrap(), expected);
        }
    }

    #[test]
    fn little_is_read_beyond_a_break_or_a_failure() {
        let (taken, read) = doubled(1000, 3, 1000);
        assert_eq!((taken.unwrap(), read), (vec![0, 2, 4], 22));
        let (taken, read) = doubled(1000, 1000, 5);
        assert_eq!((taken.unwrap_err().to_string(), read), ("bad".into(), 22));
    }
}
