//! Deals random faults from shuffled decks, so that even a short run meets every kind.

use super::faults::Effect;

const CALLS_IN_A_DECK: usize = 50;
const WRITES_IN_A_DECK: usize = 10;

pub struct Dealer {
    random: fastrand::Rng,
    calls: Vec<Option<Effect>>,
    writes: Vec<Option<Effect>>,
}

impl Dealer {
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), calls: Vec::new(), writes: Vec::new() }
    }

    pub fn deal(&mut self, is_write: bool) -> Option<Effect> {
        let mut draw = |deck: &mut Vec<_>, size, faults: &[Effect]| {
            if deck.is_empty() {
                deck.extend(faults.iter().cloned().map(Some));
                deck.resize(size, None);
                self.random.shuffle(deck);
            }
            deck.pop().flatten()
        };
        let for_any = draw(
            &mut self.calls,
            CALLS_IN_A_DECK,
            &[Effect::Throttle, Effect::ServerError, Effect::LoseRequest],
        );
        for_any
            .or_else(|| is_write.then(|| draw(&mut self.writes, WRITES_IN_A_DECK, &[Effect::LoseReply]))?)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn dealt(seed: u64) -> Vec<Option<&'static str>> {
        let mut dealer = Dealer::new(seed);
        (0..CALLS_IN_A_DECK).map(|call| dealer.deal(call % 3 == 0).map(|effect| effect.name())).collect()
    }

    #[test]
    fn one_deck_holds_every_kind_in_the_order_of_the_seed() {
        for seed in 0..20 {
            assert_eq!(dealt(seed).into_iter().flatten().collect::<BTreeSet<_>>().len(), 4);
            assert_eq!(dealt(seed), dealt(seed));
            assert_ne!(dealt(seed), dealt(seed + 1));
        }
    }
}
