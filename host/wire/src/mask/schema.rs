//! FortiSOAR's own list of the record fields that hold passwords.

use fortitape_interface::{Body, Request};
use serde::Deserialize;

/// The request that the tools make too, so that one cached reply serves both.
pub fn schema_request(target: &str) -> Request {
    Request::new(target, "GET", "/api/3/staging_model_metadatas")
        .with_query("$limit", i32::MAX)
        .with_query("$orderby", "type")
        .with_query("$relationships", true)
}

pub fn password_fields(schema: &Body) -> Vec<String> {
    #[derive(Default, Deserialize)]
    struct Modules {
        #[serde(rename = "hydra:member")]
        members: Vec<Module>,
    }
    #[derive(Deserialize)]
    struct Module {
        attributes: Option<Vec<Attribute>>,
    }
    #[derive(Deserialize)]
    struct Attribute {
        name: Option<String>,
        #[serde(rename = "formType")]
        form_type: Option<String>,
    }
    let modules: Modules = serde_json::from_str(&schema.to_text()).unwrap_or_default();
    let attributes = modules.members.into_iter().flat_map(|module| module.attributes.unwrap_or_default());
    attributes
        .filter(|field| field.form_type.as_deref() == Some("password"))
        .filter_map(|field| field.name)
        .collect()
}
