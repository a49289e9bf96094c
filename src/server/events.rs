//! `GET /api/events`.

use futures_util::{StreamExt, stream};
use hyper::body::Frame;
use serde_json::json;

use super::reply;
use super::reply::Response;
use crate::workflow::board::{News, RunIndex};

/// A client that falls behind is cut off. The page then connects again, and reads the list of runs anew.
pub fn subscribe(board: &RunIndex) -> Response {
    let news = stream::unfold(board.subscribe(), async |mut news| {
        let event = match news.recv().await.ok()? {
            News::Changed(card) => format!("event: run\ndata: {}\n\n", card.json),
            News::Gone(name) => format!("event: gone\ndata: {}\n\n", json!({"name": name})),
        };
        Some((event, news))
    });
    let events = stream::iter(["retry: 1000\n\n".to_owned()]).chain(news);
    reply::events(
        events
            .map(|text| Ok(Frame::data(text.into())))
            .boxed_local(),
    )
}
