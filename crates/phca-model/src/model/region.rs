//! Stepping a part a piece at a time, so that its threads need not be multiplied out.
//!
//! A *region* is a set of a part's locations. Where a composite is in one region and some of its
//! threads are in others, the composite is *shared*. Regions then step independently, given the
//! notices that they pass to each other within the step.

use std::ops::Range;

use super::{Draw, LocationId, Model};

/// What one region's step tells the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Notice {
    /// An outcome has this target, which is in another region.
    Enter(LocationId),
    /// This shared composite was entered, so its threads make their start draws.
    Entered(LocationId),
    /// This shared composite was marked and took no rule, so its threads step.
    Stayed(LocationId),
}

impl Notice {
    /// How it stands in a stepper's result: as an id past every location's.
    pub fn code(self, model: &Model) -> LocationId {
        let count = model.locations.len();
        match self {
            Self::Enter(location) => count + location,
            Self::Entered(location) => 2 * count + location,
            Self::Stayed(location) => 3 * count + location,
        }
    }

    /// The notice with this code, unless it is a location.
    pub fn of_code(code: LocationId, model: &Model) -> Option<Self> {
        let count = model.locations.len();
        let kind =
            [Self::Enter, Self::Entered, Self::Stayed].get((code / count).checked_sub(1)?)?;
        Some(kind(code % count))
    }

    /// The location that it is about.
    pub fn location(self) -> LocationId {
        let (Self::Enter(location) | Self::Entered(location) | Self::Stayed(location)) = self;
        location
    }
}

/// Where one region ends.
pub struct Border<'a> {
    /// By location, the number of its region, if it has one.
    pub regions: &'a [Option<u32>],
    /// This region's number.
    pub region: u32,
    /// This region's shared composites.
    pub shared: &'a [LocationId],
}

impl Border<'_> {
    /// A location of no region is a composite that is never left, and every region passes it.
    pub(super) fn owns(&self, location: LocationId) -> bool {
        self.regions[location].is_none_or(|region| region == self.region)
    }

    /// Whether these locations include a shared composite.
    pub(super) fn crosses(&self, locations: Range<LocationId>) -> bool {
        self.shared.iter().any(|composite| locations.contains(composite))
    }

    /// Whether this region makes a start draw. One whose targets are all children in one region is
    /// made there, so that independent draws are not multiplied out.
    pub(super) fn draws(&self, model: &Model, composite: LocationId, start: &Draw) -> bool {
        let is_child = |&l: &LocationId| model.locations[l].parent == Some(composite);
        let targets = start.iter().flat_map(|outcome| &outcome.targets);
        let mut regions = targets.map(|&target| model.ancestry(target).find(is_child));
        let region_of = |child: Option<LocationId>| self.regions[child?];
        match regions.next().and_then(region_of) {
            Some(only) if regions.all(|child| region_of(child) == Some(only)) => {
                only == self.region || self.regions[composite].is_none()
            }
            _ => self.owns(composite),
        }
    }
}
