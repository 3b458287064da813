//! How many calls one model has in flight: halved when it throttles, regained as it answers.

use std::sync::Mutex;

use tokio::sync::Semaphore;

use super::lock;

/// So many replies widen the window by one.
const REPLIES_PER_PLACE: usize = 4;

#[derive(Debug)]
pub(in crate::model) struct Window {
    free: Semaphore,
    widest: usize,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    width: usize,
    /// Places that are taken and will not be handed on, because the window has narrowed.
    surplus: usize,
    replies: usize,
    /// Counts the narrowings, so that one burst of refusals causes only one.
    round: u64,
}

/// The right to have one call in flight.
#[derive(Debug)]
pub(in crate::model) struct Place<'a> {
    window: &'a Window,
    round: u64,
}

impl Window {
    pub(in crate::model) fn new(widest: usize) -> Self {
        let state = State {
            width: widest,
            surplus: 0,
            replies: 0,
            round: 0,
        };
        Self {
            free: Semaphore::new(widest),
            widest,
            state: Mutex::new(state),
        }
    }

    pub(in crate::model) async fn enter(&self) -> Place<'_> {
        self.free
            .acquire()
            .await
            .expect("the semaphore is never closed")
            .forget();
        Place {
            window: self,
            round: lock(&self.state).round,
        }
    }

    fn add_place(&self, state: &mut State) {
        match state.surplus {
            0 => self.free.add_permits(1),
            _ => state.surplus -= 1,
        }
    }
}

impl Place<'_> {
    pub(in crate::model) fn succeeded(&self) {
        let window = self.window;
        let mut state = lock(&window.state);
        state.replies += 1;
        if state.replies.is_multiple_of(REPLIES_PER_PLACE) && state.width < window.widest {
            state.width += 1;
            window.add_place(&mut state);
        }
    }

    /// Narrows the window, and returns this place if there is still room for it.
    pub(in crate::model) fn throttled(mut self) -> Option<Self> {
        let window = self.window;
        let mut state = lock(&window.state);
        if self.round == state.round {
            let removed = state.width / 2;
            state.width -= removed;
            state.surplus += removed - window.free.forget_permits(removed);
            state.round += 1;
        }
        self.round = state.round;
        let has_room = state.surplus == 0;
        drop(state);
        has_room.then_some(self)
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.window.add_place(&mut lock(&self.window.state));
    }
}
