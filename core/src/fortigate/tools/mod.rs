//! One file for each tool, or for close relatives.

mod addresses;
mod find_device;
pub mod find_references;
mod hosts;
mod interfaces;
mod policies;
mod routes;
mod search_config;
mod services;
mod system_status;
mod targets;
mod vips;

use crate::tool::{Entry, entry};

pub const TOOLS: &[Entry] = &[
    entry::<targets::ListTargets>(),
    entry::<system_status::GetSystemStatus>(),
    entry::<search_config::SearchConfig>(),
    entry::<addresses::ListAddressObjects>(),
    entry::<addresses::ListAddressGroups>(),
    entry::<services::ListServices>(),
    entry::<policies::ListPolicies>(),
    entry::<vips::ListVips>(),
    entry::<find_references::FindReferences>(),
    entry::<interfaces::ListInterfaces>(),
    entry::<interfaces::ListVlans>(),
    entry::<routes::ListStaticRoutes>(),
    entry::<routes::GetRoutingTable>(),
    entry::<hosts::ListWifiClients>(),
    entry::<hosts::ListDhcpLeases>(),
    entry::<hosts::GetArpTable>(),
    entry::<find_device::FindDevice>(),
];

/// What nearly every tool needs.
mod prelude {
    pub use fortitape_interface::Safety;
    pub use schemars::JsonSchema;
    pub use serde::{Deserialize, Serialize};

    pub(in crate::fortigate) use crate::{
        Result,
        fortigate::{
            api::{FortiGate, Row},
            listing::{Listing, Page, Paging, Placed, unset},
            net,
        },
        tool::{Tool, Toolset},
    };
}
