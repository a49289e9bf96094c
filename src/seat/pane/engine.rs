//! The vendors whose terminal interface and transcript we know.

use std::ffi::OsString;
use std::fmt;

use anyhow::Result;
use serde::{Serialize, Serializer};

use crate::error::usage;
use crate::seat::definition::Seat;
use crate::seat::vendor::{PaneSupport, VENDORS, Vendor};
use crate::text::{list, list_with};

/// A vendor whose CLI can run in a pane. It is serialized as the vendor's name.
#[derive(Clone, Copy)]
pub struct Engine {
    pub(super) vendor: &'static Vendor,
    pub(super) support: &'static PaneSupport,
}

impl Engine {
    fn of_vendor(vendor: &'static Vendor) -> Option<Self> {
        let support = vendor.pane.as_ref()?;
        Some(Self { vendor, support })
    }

    pub fn all() -> impl Iterator<Item = Self> {
        VENDORS.iter().copied().filter_map(Self::of_vendor)
    }

    /// For messages, as in "claude or codex".
    pub fn choices() -> String {
        list_with("or", Self::all().map(Self::name))
    }

    /// For messages: where the engines usually keep their transcripts.
    pub fn usual_folders() -> String {
        let folders = Self::all().map(|Self { support, .. }| {
            format!("~/{}/{}", support.home_folder, support.transcripts_folder)
        });
        list_with("or", folders)
    }

    pub fn name(self) -> &'static str {
        self.vendor.name
    }

    /// Also checks the seat's effort, since the CLI would refuse a wrong one in a pane that nobody is watching.
    pub fn of(seat: &Seat) -> Result<Self> {
        let Some(engine) = seat.vendor().and_then(Self::of_vendor) else {
            return Err(usage(
                format!("{} cannot sit in a pane", seat.name),
                format!("name {}", Self::choices()),
            ));
        };
        let efforts = engine.support.efforts;
        if let Some(effort) = seat.spec.choice.effort.as_deref()
            && !efforts.contains(&effort)
        {
            return Err(usage(
                format!("{} has no effort `{effort}`", engine.name()),
                format!("choose from {}", list(efforts)),
            ));
        }
        Ok(engine)
    }

    /// The arguments for the speed that was asked for. Fails if `fast` is wanted and the CLI has no such tier.
    pub fn speed_args(self, fast: Option<bool>) -> Result<Vec<OsString>> {
        match (fast, self.support.speed_args) {
            (Some(is_fast), Some(args)) => Ok(args(is_fast).map(Into::into).into()),
            (Some(true), None) => {
                let with_tiers = Self::all().filter(|engine| engine.support.speed_args.is_some());
                let names = list_with("or", with_tiers.map(Self::name));
                Err(usage(format!("only {names} has `fast`"), "leave it out"))
            }
            (Some(false), None) | (None, _) => Ok(Vec::new()),
        }
    }

    pub fn image_flag(self) -> Option<&'static str> {
        self.support.image_flag
    }
}

impl PartialEq for Engine {
    fn eq(&self, other: &Self) -> bool {
        self.vendor == other.vendor
    }
}

impl Eq for Engine {}

impl fmt::Debug for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl Serialize for Engine {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
