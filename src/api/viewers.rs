//! All that is held on a viewer.

use serde::{Deserialize, Serialize};

use super::values::rfc3339;
use crate::feed::learning::{Click, Profile, Taste};
use crate::service::ViewerReport;

/// All that is held on a viewer.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct Viewer {
    viewer: String,
    catalogs: Vec<ViewerInCatalog>,
}

/// What is held on a viewer for one catalog. Each list has its oldest entry first.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
struct ViewerInCatalog {
    catalog: String,
    clicked: Vec<TimedItem>,
    disliked: Vec<String>,
    muted: Vec<Muted>,
    /// That with the most evidence first.
    taste: Vec<Taste>,
    /// The time at which `taste` held.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    taste_as_of: f64,
    served: Vec<TimedItem>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
struct TimedItem {
    item: String,
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    at: f64,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
struct Muted {
    attribute: String,
    value: String,
}

/// A viewer's decayed clicks and dislikes in one category.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "Taste")]
struct TasteJson {
    category: String,
    clicks: f64,
    dislikes: f64,
}

json_form!(Taste => TasteJson);

impl Viewer {
    pub(crate) fn new(viewer: &str, reports: Vec<ViewerReport>) -> Self {
        Self {
            viewer: viewer.to_owned(),
            catalogs: reports.into_iter().map(ViewerInCatalog::new).collect(),
        }
    }

    pub(crate) fn into_reports(self) -> Vec<ViewerReport> {
        self.catalogs
            .into_iter()
            .map(ViewerInCatalog::into_report)
            .collect()
    }
}

impl ViewerInCatalog {
    fn new(
        ViewerReport {
            catalog,
            profile,
            served,
        }: ViewerReport,
    ) -> Self {
        let timed = |(item, at)| TimedItem { item, at };
        let muted = |(attribute, value)| Muted { attribute, value };
        Self {
            catalog,
            clicked: (profile
                .clicked
                .into_iter()
                .map(|click| timed((click.item, click.at))))
            .collect(),
            disliked: profile.disliked,
            muted: profile.muted.into_iter().map(muted).collect(),
            taste: profile.taste,
            taste_as_of: profile.as_of,
            served: served.into_iter().map(timed).collect(),
        }
    }

    fn into_report(self) -> ViewerReport {
        let click = |TimedItem { item, at }| Click { item, at, tag: 0 };
        ViewerReport {
            catalog: self.catalog,
            profile: Profile {
                clicked: self.clicked.into_iter().map(click).collect(),
                disliked: self.disliked,
                muted: (self
                    .muted
                    .into_iter()
                    .map(|muted| (muted.attribute, muted.value)))
                .collect(),
                taste: self.taste,
                as_of: self.taste_as_of,
            },
            served: (self
                .served
                .into_iter()
                .map(|served| (served.item, served.at)))
            .collect(),
        }
    }
}
