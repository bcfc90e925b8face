//! Decides which of our resources go, and in what order.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::converge::Kept;
use super::{Action, Class, Plan, PlannedStage, Step};
use crate::observe::Observed;
use crate::{Address, Discovery, Inventory, Record, Status};

pub(super) fn plan(
    stage: &mut PlannedStage,
    kept: &Kept,
    world: &Inventory,
    record: Option<&Record>,
    is_destroy: bool,
    plan: &mut Plan,
) {
    let ours = Ours::new(world);
    let witnessed = ours.witnessed(record);
    // Index in `ours.all` to index in `stage.steps`.
    let mut doomed = BTreeMap::new();
    for (index, (address, live)) in ours.all.iter().enumerate() {
        let is_kept = kept.get(*address).is_some_and(|it| Arc::ptr_eq(it, live));
        if is_kept || plan.unknown.contains(address) {
            continue;
        }
        let what = format!("the {} {}", live.kind.noun, live.id);
        if !witnessed.contains(&index) {
            plan.note(address, format!("{what} has this platform's marks, but nothing else ties it to the platform; it is left alone"));
        } else if !is_destroy && !plan.unread.is_empty() {
            plan.note(address, format!("{what} is not deleted while something that may need it cannot be read"));
        } else {
            doomed.insert(index, stage.steps.len());
            stage.steps.push(removal(stage, kept, address, live));
        }
    }

    // Kinds come in dependency order, so a holder is settled before what it holds.
    let mut actor = BTreeMap::new();
    for (&index, &step) in &doomed {
        let holder = ours.links(index).find_map(|target| {
            let holds = ours.live(index)?.kind.inside.contains(&ours.live(target)?.kind.name);
            actor.get(&target).copied().filter(|_| holds)
        });
        actor.insert(index, holder.unwrap_or(index));
        if let (Some(holder), Some(step)) = (holder, stage.steps.get_mut(step)) {
            step.action = Action::Vanish;
            step.after.extend(doomed.get(&holder));
        }
    }

    for (&index, &user) in &actor {
        let uses = ours.live(index).map_or(&[][..], |live| live.kind.uses);
        let by_kind = uses.iter().filter_map(|kind| ours.by_kind.get(kind)).flatten().copied();
        for used in ours.links(index).chain(by_kind).filter_map(|target| actor.get(&target).copied()) {
            if ours.rank(user) > ours.rank(used)
                && let Some(step) = doomed.get(&used).and_then(|step| stage.steps.get_mut(*step))
            {
                step.after.extend(doomed.get(&user));
            }
        }
    }
}

fn removal(stage: &PlannedStage, kept: &Kept, address: &Address, live: &Arc<Observed>) -> Step {
    let is_wanted = stage.graph.nodes.get(address).is_some_and(|node| node.kind.name == live.kind.name);
    let is_twin = is_wanted && live.is_usable() && kept.get(address).is_some_and(|it| it.mark() == live.mark());
    let action = if is_wanted && !is_twin { Action::Retire } else { Action::Delete };
    let mut step = Step::new(address, live.kind, action, Some(live));
    if live.status == Status::Deleting {
        (step.class, step.reason) = (Class::Replace, Some("it is being deleted already".into()));
    } else if let Some((class, why)) = stage.graph.hazards.get(address) {
        (step.class, step.reason) = (*class, Some(why.clone()));
    } else if is_twin {
        step.reason = Some("another with the same marks is in use".into());
    } else if live.kind.removal == Class::DataLoss {
        step.class = Class::DataLoss;
    }
    step
}

/// Our live resources, in the order of their kinds, with the links between them.
struct Ours<'a> {
    world: &'a Inventory,
    all: Vec<(&'a Address, &'a Arc<Observed>)>,
    by_handle: BTreeMap<&'a str, Vec<usize>>,
    by_kind: BTreeMap<&'static str, Vec<usize>>,
}

impl<'a> Ours<'a> {
    fn new(world: &'a Inventory) -> Self {
        let marked = world.marked.iter().flat_map(|((_, address), all)| all.iter().map(move |live| (address, live)));
        let mut all: Vec<_> = marked.collect();
        all.sort_by_cached_key(|(_, live)| world.rank(live.kind));
        let (mut by_handle, mut by_kind) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for (index, (_, live)) in all.iter().enumerate() {
            live.handles.iter().for_each(|handle| by_handle.entry(handle.as_str()).or_default().push(index));
            by_kind.entry(live.kind.name).or_default().push(index);
        }
        Self { world, all, by_handle, by_kind }
    }

    fn live(&self, index: usize) -> Option<&'a Observed> {
        self.all.get(index).map(|(_, live)| &***live)
    }

    fn rank(&self, index: usize) -> usize {
        self.live(index).map_or(0, |live| self.world.rank(live.kind))
    }

    /// The resources that this one names. Only earlier kinds count, so links cannot form a cycle.
    fn links(&self, index: usize) -> impl Iterator<Item = usize> {
        let mentions = self.live(index).into_iter().flat_map(Observed::mentions);
        let named = mentions.filter_map(|text| self.by_handle.get(text)).flatten().copied();
        named.filter(move |target| self.rank(*target) < self.rank(index))
    }

    /// Tags get copied, so deleting takes a second witness: the record, a name that we generated,
    /// a link to a resource that has a witness, or a place in the platform's cluster.
    fn witnessed(&self, record: Option<&Record>) -> BTreeSet<usize> {
        let stem = self.world.platform.stem();
        let entries = record.iter().flat_map(|record| &record.0);
        let recorded: BTreeSet<_> = entries.filter_map(|entry| Some((entry.kind.as_str(), entry.id.as_deref()?))).collect();
        let mut witnessed = BTreeSet::new();
        for (index, (address, live)) in self.all.iter().enumerate() {
            let label = self.world.platform.label(address);
            if live.kind.discovery == Discovery::Parent
                || recorded.contains(&(live.kind.name, live.id.as_str()))
                || live.name.as_ref().is_some_and(|name| name.contains(&stem))
                || (live.kind.can_have_twins && live.tags.get("Name") == Some(&label))
                || self.links(index).any(|target| witnessed.contains(&target))
            {
                witnessed.insert(index);
            }
        }
        witnessed
    }
}
