//! Whether the server is up.

#[derive(Default)]
pub struct Availability {
    /// How many callers are keeping the engine offline.
    offline: usize,
    shut_down: bool,
    /// Whether that SHUTDOWN said NOSAVE.
    discards_data: bool,
    restarts: u64,
}

impl Availability {
    pub fn takes_connections(&self) -> bool {
        self.offline == 0 && !self.shut_down
    }

    /// Lasts until each caller has called `come_online`.
    pub fn go_offline(&mut self) {
        self.offline += 1;
    }

    pub fn offline(&self) -> usize {
        self.offline
    }

    pub fn come_online(&mut self) {
        self.offline = self.offline.saturating_sub(1);
    }

    /// Lasts until `restart`.
    pub fn shut_down(&mut self, discards_data: bool) {
        (self.shut_down, self.discards_data) = (true, discards_data);
    }

    pub fn is_shut_down(&self) -> bool {
        self.shut_down
    }

    pub fn discards_data(&self) -> bool {
        self.shut_down && self.discards_data
    }

    pub fn restart(&mut self) {
        self.shut_down = false;
        self.restarts += 1;
    }

    pub fn restarts(&self) -> u64 {
        self.restarts
    }
}
