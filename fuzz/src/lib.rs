//! What the targets share.

use fortitape_interface::{Auth, Product, Target};

pub fn target(product: Product) -> Target {
    Target {
        alias: "lab".to_owned(),
        product,
        url: "https://lab.example.com".to_owned(),
        vdom: None,
        auth: Auth::Token,
        verify_tls: true,
        timeout_seconds: 30,
        is_default: true,
    }
}
