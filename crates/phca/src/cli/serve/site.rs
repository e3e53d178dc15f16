//! What is served: the latest snapshot of the run, and the page that is made from it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;

use super::tail;
use crate::picture::page::{self, Diagram, Scene, Timeline};
use crate::{Plan, Report, TrackOptions, Tracker};

/// The work that one recovery may take, since a page waits for it.
const RECOVERY_WORK: u64 = 100_000;

/// A run at one moment.
pub struct Snapshot {
    pub timeline: Timeline,
    /// The tracker's latest report, also as `track` writes it, and the belief's.
    pub report: Report,
    pub line: Option<String>,
    pub belief: Report,
    /// The tracker's state, if a recovery may be asked of it.
    pub saved: Option<Vec<u8>>,
    pub notes: Vec<String>,
    /// When the last row came.
    pub arrival: Option<SystemTime>,
    /// How much of the logs' files is still to be read.
    pub unread_bytes: u64,
    pub unexplained: u64,
    pub is_provisional: bool,
    pub has_ended: bool,
}

impl Snapshot {
    /// The seconds since the last row came.
    pub fn age(&self) -> Option<f64> {
        Some(self.arrival?.elapsed().unwrap_or_default().as_secs_f64())
    }
}

pub struct Site {
    pub plan: Plan,
    options: TrackOptions,
    logs: Vec<PathBuf>,
    /// Tells this process from an earlier one, which may have had another model.
    instance: String,
    diagram: OnceLock<Diagram>,
    /// The latest snapshot, with its number. This lock is held only to swap or to copy a pointer.
    latest: Mutex<(u64, Arc<Snapshot>)>,
    /// The last document that was made, with its snapshot's number. Clients wait here in turn.
    document: Mutex<Option<(u64, Arc<str>)>>,
}

impl Site {
    pub fn new(plan: &Plan, options: &TrackOptions, logs: &[PathBuf]) -> Self {
        let empty = Snapshot {
            timeline: Timeline::new(plan),
            report: Report::default(),
            line: None,
            belief: Report::default(),
            saved: None,
            notes: Vec::new(),
            arrival: None,
            unread_bytes: 0,
            unexplained: 0,
            is_provisional: false,
            has_ended: false,
        };
        Self {
            plan: plan.clone(),
            options: options.clone(),
            logs: logs.to_vec(),
            instance: UNIX_EPOCH.elapsed().unwrap_or_default().as_micros().to_string(),
            diagram: OnceLock::new(),
            latest: Mutex::new((0, Arc::new(empty))),
            document: Mutex::new(None),
        }
    }

    pub fn has_goals(&self) -> bool {
        !self.plan.model().goals.is_empty()
    }

    pub fn publish(&self, snapshot: Snapshot) {
        let mut latest = lock(&self.latest);
        *latest = (latest.0 + 1, Arc::new(snapshot));
    }

    pub fn latest(&self) -> Arc<Snapshot> {
        lock(&self.latest).1.clone()
    }

    /// What the page asks for every second, to learn whether it is out of date.
    pub fn status(&self) -> String {
        let (version, snapshot) = lock(&self.latest).clone();
        let status = json!({
            "instance": self.instance,
            "version": version,
            "period": self.plan.model().period,
            "age": snapshot.age(),
            "unread_bytes": snapshot.unread_bytes,
            "unfinished": self.logs.iter().any(|log| tail::is_unfinished(log)),
            "provisional": snapshot.is_provisional,
            "ended": snapshot.has_ended,
        });
        status.to_string()
    }

    pub fn page(&self) -> String {
        page::html(self.diagram(), "phca", &self.document())
    }

    pub fn document(&self) -> Arc<str> {
        let mut made = lock(&self.document);
        let (version, snapshot) = lock(&self.latest).clone();
        made.take_if(|(own, _)| *own != version);
        made.get_or_insert_with(|| (version, self.document_of(&snapshot).into())).1.clone()
    }

    fn document_of(&self, snapshot: &Snapshot) -> String {
        let Snapshot { timeline, report, belief, notes, saved, .. } = snapshot;
        let resume =
            |saved: &Vec<u8>| Tracker::resume(&self.plan, self.options.clone(), saved).ok();
        let recoveries =
            |mut tracker| page::recoveries(&self.plan, &mut tracker, Some(RECOVERY_WORK));
        let recoveries = saved.as_ref().and_then(resume).map(recoveries).unwrap_or_default();
        let names: Vec<_> = self.logs.iter().map(|log| log.display().to_string()).collect();
        let (plan, diagram, log) = (&self.plan, self.diagram(), &names.join(", "));
        Scene {
            plan,
            diagram,
            log,
            notes,
            timeline,
            report,
            belief,
            recoveries,
            live: Some(&self.instance),
        }
        .json()
    }

    fn diagram(&self) -> &Diagram {
        self.diagram.get_or_init(|| Diagram::of(self.plan.model()))
    }
}

/// What these locks guard is whole at every moment, so one failed request spoils nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
