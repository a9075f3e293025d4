//! The library's operations on watches.

use super::Service;
use crate::error::Result;
use crate::support::glob::Scope;
use crate::watch::detector::{Anomaly, History};
use crate::watch::incidents::{Incident, Silence, SilenceRequest, Verdict};
use crate::watch::live::Window;
use crate::watch::service::{
    AnomalyList, AnomalyOptions, HistoryOptions, IncidentList, Replaced, no_incident,
};

impl Service {
    /// The anomalies of all watched distributions, the highest score first.
    ///
    /// # Errors
    /// If the options are invalid.
    pub async fn anomalies(&self, options: &AnomalyOptions) -> Result<Vec<Anomaly>> {
        Ok(self.anomaly_list(options).await?.anomalies)
    }

    /// The same, with how many there are in all.
    ///
    /// # Errors
    /// If the options are invalid.
    pub async fn anomaly_list(&self, options: &AnomalyOptions) -> Result<AnomalyList> {
        let memory = self.memory.reservation();
        self.watches.anomalies(options, &memory).await
    }

    /// The anomalies by their causes, the highest score first.
    ///
    /// # Errors
    /// If the options are invalid.
    pub async fn incidents(&self, options: &AnomalyOptions) -> Result<IncidentList> {
        let memory = self.memory.reservation();
        self.watches.incidents(options, &memory).await
    }

    /// One incident.
    ///
    /// # Errors
    /// If there is none with this id.
    pub async fn incident(&self, id: &str) -> Result<Incident> {
        self.watches.incident(id, &Scope::ALL).await
    }

    /// Says what an incident is, and returns it as it is then. A later verdict replaces an earlier one.
    ///
    /// # Errors
    /// If there is no such incident, or the comment is over 1,000 bytes long.
    pub async fn give_verdict(
        &self,
        id: &str,
        verdict: Verdict,
        comment: Option<&str>,
    ) -> Result<Incident> {
        let giving = self.watches.give_verdict(id, verdict, comment, &Scope::ALL);
        giving.await?.ok_or_else(|| no_incident(id))
    }

    /// The silences, those of the last 30 days too.
    ///
    /// # Errors
    /// If Redis cannot be used.
    pub async fn silences(&self) -> Result<Vec<Silence>> {
        self.watches.silences(&Scope::ALL).await
    }

    /// Sets a silence, in place of any with this id.
    ///
    /// # Errors
    /// If it is invalid, or there are 1,000 others.
    pub async fn set_silence(&self, id: &str, silence: &SilenceRequest) -> Result<Silence> {
        let silence = silence.resolve(id, self.watches.now());
        self.watches
            .set_silence(id, Some(silence.clone()), &Scope::ALL)
            .await?;
        Ok(silence)
    }

    /// Lifts a silence, and returns whether there was one.
    ///
    /// # Errors
    /// If Redis cannot be used.
    pub async fn delete_silence(&self, id: &str) -> Result<bool> {
        Ok(self.watches.set_silence(id, None, &Scope::ALL).await? == Replaced::Silence)
    }

    /// The recent steps of a watched distribution, each beside what was expected. The last may
    /// still be open, and steps that an outage hid are left out.
    ///
    /// # Errors
    /// If there is no such distribution, or it is not watched.
    pub async fn history(&self, name: &str, options: &HistoryOptions) -> Result<History> {
        let memory = self.memory.reservation();
        self.watches.history(name, options, &memory).await
    }

    /// What each bin of a watched distribution counted in a stretch of time, beside what was
    /// expected. The time is rounded out to whole rows of its history.
    ///
    /// # Errors
    /// If there is no such distribution, it is not watched, or its history has none of that time.
    pub async fn window(&self, name: &str, options: &HistoryOptions) -> Result<Window> {
        let memory = self.memory.reservation();
        self.watches.window(name, options, &memory).await
    }

    /// Visits every watched distribution that is due, and returns once none is. That takes at least
    /// a second, unless the clock is set by hand.
    ///
    /// A service does this by itself several times a second. Call it where the next line must see
    /// the result, as after a backfill or a jump of a [`ManualClock`](crate::ManualClock).
    /// Other instances may still be busy with their share.
    ///
    /// # Errors
    /// If Redis cannot be used.
    pub async fn catch_up(&self) -> Result<()> {
        self.watches.catch_up().await
    }
}
