//! Streamable HTTP at `/mcp`. Whoever reaches it acts with the appliance's credential, so anything
//! but a replay on loopback needs a token.

use std::{net::SocketAddr, sync::Arc};

use anyhow::{Context, ensure};
use axum::{
    Router,
    extract::{Request, State},
    http::{StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::Handler;

pub const TOKEN_VARIABLE: &str = "FORTITAPE_MCP_TOKEN";
const SHORTEST_TOKEN: usize = 8;

pub async fn serve(
    handler: Handler,
    address: SocketAddr,
    token: Option<String>,
    on_listening: fn(SocketAddr),
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let is_loopback = address.ip().is_loopback();
    ensure!(
        token.is_some() || (is_loopback && !handler.toolbox.is_live()),
        "serving live appliances, or any address but loopback, needs a token: set {TOKEN_VARIABLE}, and have clients \
         send `Authorization: Bearer TOKEN`"
    );
    let is_long_enough = token.as_ref().is_none_or(|token| token.len() >= SHORTEST_TOKEN);
    ensure!(is_long_enough, "{TOKEN_VARIABLE} must have at least {SHORTEST_TOKEN} characters");

    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    let bound = listener.local_addr()?;
    let mut config = StreamableHttpServerConfig::default()
        .with_allowed_origins([format!("http://{bound}"), format!("http://localhost:{}", bound.port())]);
    config.allowed_hosts.push(bound.ip().to_string());
    if !is_loopback {
        // Its names are unknown here, and the token guards against rebinding.
        config = config.disable_allowed_hosts();
    }
    config.cancellation_token = stop.child_token();
    let service = StreamableHttpService::new(
        move || Ok(handler.clone()),
        Arc::new(LocalSessionManager::default()),
        config,
    );
    let mut router = Router::new().nest_service("/mcp", service);
    if let Some(token) = token {
        router = router.layer(middleware::from_fn_with_state(Arc::<str>::from(token), authorize));
    }
    on_listening(bound);
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    stop.run_until_cancelled(axum::serve(listener, router).into_future()).await.transpose()?;
    Ok(())
}

async fn authorize(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    let given =
        request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    match given {
        Some((scheme, given))
            if scheme.eq_ignore_ascii_case("bearer")
                && bool::from(given.as_bytes().ct_eq(token.as_bytes())) =>
        {
            next.run(request).await
        }
        _ => {
            let advice = format!("Send `Authorization: Bearer` with the value of {TOKEN_VARIABLE}.\n");
            (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], advice).into_response()
        }
    }
}
