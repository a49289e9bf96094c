//! What paths say: which files exist to hold secrets, and how a long list is shortened.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Secrets, count};

const MOST_ENTRIES: usize = 12;

/// What editors and people add to the name of a copy.
const COPY_ENDINGS: &str = "bak backup old orig save swo swp tmp copy";
const KEY_ENDINGS: &str = "key p8 p12 pfx ppk jks keystore kdbx tfstate";
const CREDENTIAL_FILES: &str = ".netrc _netrc .pgpass .git-credentials .pypirc .htpasswd .s3cfg \
    .my.cnf .dockercfg .dev.vars .vault-token .secrets kubeconfig credentials.json \
    credentials.toml .credentials.json application_default_credentials.json id_rsa id_dsa \
    id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk";
const CREDENTIAL_PATHS: &str = ".aws/credentials .cargo/credentials .gem/credentials \
    .docker/config.json .kube/config";
/// The words that may follow `.env`. The list is closed, so that `.env.ts` is source.
const STAGES: &str = "local dev development test testing ci qa uat stage staging preview prod \
    production live docker secret secrets private keys";
/// A word that marks a file as meant to be committed.
const TEMPLATE_WORDS: &str = "example examples sample template tmpl tpl dist defaults schema";
/// Formats of settings, which hold credentials in some projects and none in others.
const SETTINGS_ENDINGS: &str = "npmrc yarnrc envrc tfvars";
/// The languages in which a file of `NAME=value` lines is a program.
const SCRIPT_ENDINGS: &str = "sh bash zsh fish js cjs mjs ts py rb php lua";
const DATA_ENDINGS: &str = "json yaml yml toml ini properties txt";

/// Whether the name alone says that the file is there to hold secrets: an environment file, a private key, a
/// file of credentials, or a copy of one. No template such as `.env.example` is, and no source file.
fn is_secret_file(path: &str) -> bool {
    let path = original_of(path);
    let name = file_name(&path);
    let is_at = |place| Path::new(&path).ends_with(place);
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    let is_secret = is_environment_file(name)
        || is_among(name, CREDENTIAL_FILES)
        || CREDENTIAL_PATHS.split(' ').any(is_at)
        || is_among(ending, KEY_ENDINGS)
        || (ending == "pem" && name.contains("key"))
        || (ending == "json" && name.starts_with("client_secret"));
    is_secret && !is_template(name) && !words(name).any(|word| is_among(word, "pub public pubkey"))
}

/// Whether a file is there to hold secrets, by its name and its text. A script is not, whatever its name, and nor
/// is source, whatever it holds.
pub fn is_for_secrets(path: &str, text: &str) -> bool {
    if text.starts_with("#!") {
        return false;
    }
    if is_secret_file(path) {
        return true;
    }
    let path = original_of(path);
    let name = file_name(&path);
    let ending = name.rsplit('.').next().unwrap_or_default();
    if is_template(name) || is_among(ending, SCRIPT_ENDINGS) {
        return false;
    }
    let has_credential = || !Secrets::default().found_in(text).is_empty();
    let is_named_secret = words(name).any(|word| is_among(word, "secrets credentials"));
    if is_among(ending, SETTINGS_ENDINGS)
        || (is_named_secret && (ending == name || is_among(ending, DATA_ENDINGS)))
        || (name.starts_with(".env") && text.lines().all(is_setting_or_comment))
    {
        return has_credential() || !Secrets::from_file(text).is_empty();
    }
    let is_key = text.starts_with("-----BEGIN ") || ending == "pem";
    let is_service_account = ending == "json" && text.contains("\"service_account\"");
    (is_key || is_service_account) && has_credential()
}

/// `.env`, `.env.production.local`, `.env-dev` or `docker.env`.
fn is_environment_file(name: &str) -> bool {
    let is_stage = |word: &str| word.is_empty() || is_among(word, STAGES);
    name.ends_with(".env")
        || name
            .strip_prefix(".env")
            .is_some_and(|rest| words(rest).all(is_stage))
}

fn is_setting_or_comment(line: &str) -> bool {
    let line = line.trim().trim_start_matches("export ");
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    line.is_empty()
        || line.starts_with('#')
        || line.split_once('=').is_some_and(|(name, _)| is_name(name))
}

fn is_template(name: &str) -> bool {
    words(name).any(|word| is_among(word, TEMPLATE_WORDS))
}

/// The path in lower case, without the endings of a copy: `.bak`, `~` or `.2`.
fn original_of(path: &str) -> String {
    let mut path = path.trim_end_matches('~').to_lowercase();
    while let Some((rest, ending)) = path.rsplit_once('.')
        && !file_name(rest).is_empty()
        && (is_among(ending, COPY_ENDINGS) || ending.parse::<u64>().is_ok())
    {
        path.truncate(rest.len());
    }
    path
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(['.', '-', '_'])
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// A short list is kept. In a long list, files with a common ending are counted, and rare endings come first.
pub fn paths_in_short<'a>(paths: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let paths: Vec<&String> = paths.into_iter().collect();
    if paths.len() <= MOST_ENTRIES {
        return paths.into_iter().cloned().collect();
    }
    let mut by_ending: BTreeMap<String, Vec<&String>> = BTreeMap::new();
    for path in paths {
        let ending = Path::new(path)
            .extension()
            .map(|ending| format!(".{}", ending.display()));
        by_ending
            .entry(ending.unwrap_or_else(|| "other".into()))
            .or_default()
            .push(path);
    }
    let mut groups: Vec<_> = by_ending.into_iter().collect();
    groups.sort_by_key(|(_, paths)| paths.len());
    let mut entries = Vec::new();
    for (ending, paths) in groups {
        if entries.len() + paths.len() <= MOST_ENTRIES {
            entries.extend(paths.into_iter().cloned());
        } else {
            entries.push(count(paths.len(), &format!("{ending} file")));
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::{is_for_secrets, is_secret_file};

    #[test]
    fn a_file_of_secrets_is_known_by_its_name() {
        let secret = ".env api/.env.local .env.production.local .ENV.bak .env~ .env.local.2 docker.env \
            .env-dev id_rsa tls/server.key privkey.pem a/.aws/credentials .netrc credentials.json.orig";
        for path in secret.split(' ') {
            assert!(is_secret_file(path), "{path}");
        }
        let ordinary = ".env.example .env.local.sample example.env .env.ts .env.sh env.py .env/lib.py \
            .environment id_rsa.pub id_rsa.go public.key cert.pem credentials.py src/credentials key \
            secrets.rs keys.json a.py.bak .bak";
        for path in ordinary.split(' ') {
            assert!(!is_secret_file(path), "{path}");
        }
    }

    #[test]
    fn content_decides_where_the_name_does_not() {
        let secret = format!("q7Z{}", &crate::text::sha256("a")[..36]);
        let edge = |word| format!("-----{word} PRIVATE KEY-----");
        let key = format!("{}\n{secret}{secret}\n{}", edge("BEGIN"), edge("END"));
        let account = format!("{{\"type\": \"service_account\", \"private_key\": {key:?}}}");
        let setting = format!("export API_TOKEN={secret}\n");
        for (path, text, is_kept_back) in [
            ("deploy", key.as_str(), true),
            ("server.pem", &key, true),
            ("app-1f3.json", &account, true),
            (".npmrc", &format!("//host/:_authToken={secret}"), true),
            (".envrc", &setting, true),
            (".env.alice", &setting, true),
            ("secrets.yml", &format!("db_password: {secret}"), true),
            (".npmrc", "save-exact=true", false),
            (".envrc", "use flake", false),
            (".env.sh", &setting, false),
            ("secrets.yaml", "password: {{ .Values.password }}", false),
            (".env.example", &setting, false),
            (
                ".env.js",
                &format!("const TOKEN='{secret}';\nrun();"),
                false,
            ),
            (".env.local", "#!/bin/sh\nrm -r data", false),
            ("secrets.py", &format!("TOKEN = 'ghp_{secret}'"), false),
            ("tls.py", &format!("KEY = '''{key}'''"), false),
        ] {
            assert_eq!(is_for_secrets(path, text), is_kept_back, "{path}");
        }
    }

    #[test]
    fn a_lock_file_is_not_lost_among_icons() {
        let mut paths: Vec<String> = (0..320)
            .map(|number| format!("icons/{number}.png"))
            .collect();
        paths.push("yarn.lock".into());
        assert_eq!(
            super::paths_in_short(&paths),
            ["yarn.lock", "320 .png files"]
        );
        assert_eq!(super::paths_in_short(&paths[319..]), paths[319..]);
    }
}
