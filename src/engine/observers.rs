//! Who is looking on as commands run: MONITOR's clients, recorders and the race finder.

use slab::Slab;

use super::ClientKey;
use super::footprint::Footprint;
use super::recording::Recorder;

#[derive(Default)]
pub struct Observers {
    monitors: Vec<ClientKey>,
    recorders: Slab<Recorder>,
    footprint: Option<Box<Footprint>>,
}

impl Observers {
    #[inline]
    pub fn any(&self) -> bool {
        !self.monitors.is_empty() || !self.recorders.is_empty() || self.footprint.is_some()
    }

    pub fn monitors(&self) -> &[ClientKey] {
        &self.monitors
    }

    #[inline]
    pub fn is_monitor(&self, client: ClientKey) -> bool {
        self.monitors.contains(&client)
    }

    pub fn add_monitor(&mut self, client: ClientKey) {
        self.monitors.push(client);
    }

    pub(super) fn remove_monitor(&mut self, client: ClientKey) {
        self.monitors.retain(|monitor| *monitor != client);
    }

    /// Returns its number.
    pub fn add_recorder(&mut self, recorder: Recorder) -> usize {
        self.recorders.insert(recorder)
    }

    pub fn recorder(&self, number: usize) -> &Recorder {
        &self.recorders[number]
    }

    pub fn remove_recorder(&mut self, number: usize) -> Recorder {
        self.recorders.remove(number)
    }

    pub fn recorders(&mut self) -> impl Iterator<Item = &mut Recorder> {
        self.recorders.iter_mut().map(|(_, recorder)| recorder)
    }

    /// Starts or stops keeping a footprint.
    pub fn trace(&mut self, on: bool) {
        self.footprint = on.then(Box::default);
    }

    #[inline]
    pub fn footprint(&mut self) -> Option<&mut Footprint> {
        self.footprint.as_deref_mut()
    }
}
