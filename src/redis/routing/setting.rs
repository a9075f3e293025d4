//! The names by which error messages refer to settings.

/// A setting that an error message may advise.
#[derive(Clone, Copy)]
pub(crate) enum Setting {
    CaFile,
    ClientCertificate,
    TlsName,
    SentinelMaster,
    WaitReplicas,
    AllowEviction,
    KeyPrefix,
}

/// What the user calls a setting: a flag on the command line, or a method in the library.
pub(crate) type SettingName = fn(Setting) -> &'static str;
