use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::*;

/// Letters and digits that look generated. The same length gives the same text.
fn random(length: usize) -> String {
    let mut generator = fastrand::Rng::with_seed(length as u64);
    let rest: String = (3..length).map(|_| generator.alphanumeric()).collect();
    format!("q7Z{rest}")
}

fn private_key(line_break: &str) -> String {
    let edge = |word| format!("-----{word} PRIVATE KEY-----");
    [edge("BEGIN"), STANDARD.encode(random(48)), edge("END")].join(line_break)
}

fn knowing(name: &str, value: &str) -> Secrets {
    Secrets::from_variables([(name.into(), value.into())])
}

#[track_caller]
fn assert_known(secrets: &Secrets, secret: &str) {
    let text = format!("got {secret} there");
    assert_eq!(secrets.scrub(&text), "got [redacted] there");
    assert_eq!(secrets.found_in(&text), [secret]);
}

#[track_caller]
fn assert_ordinary(secrets: &Secrets, text: &str) {
    assert_eq!(secrets.scrub(text), text);
    assert_eq!(secrets.found_in(text), [""; 0]);
}

#[test]
fn a_variable_is_secret_by_its_name() {
    let secret = random(20);
    for name in [
        "DEPLOY_TOKEN",
        "SECRET_KEY_BASE",
        "DB_PASS",
        "PGPASSWORD",
        "MYSQL_PWD",
        "STRIPE_KEY_LIVE",
        "npm_config__authToken",
    ] {
        assert_known(&knowing(name, &secret), &secret);
    }
    for name in ["BYPASS", "PWD", "KMS_KEY_ID", "VAPID_PUBLIC_KEY", "BUILD"] {
        assert_ordinary(&knowing(name, &secret), &secret);
    }
    assert_ordinary(&knowing("TOKEN_ISSUER", "accounts"), "accounts");
}

#[test]
fn a_key_may_start_with_a_slash_and_a_path_is_no_key() {
    let key = format!("/{}/{}", random(12), random(26));
    assert_known(&knowing("AWS_SECRET_ACCESS_KEY", &key), &key);
    for path in [
        "/home/me/.ssh/id_ed25519",
        "/tmp/.tmpA1bQ9z/key",
        "/key.pem",
        "~/keys/a1b2c3",
    ] {
        assert_ordinary(&knowing("SSH_KEY", path), path);
    }
}

#[test]
fn the_password_in_a_url_or_a_connection_string_is_known_by_value() {
    let secret = random(14);
    for value in [
        format!("postgres://app:{secret}@db/app"),
        format!("rediss://:{secret}@cache:6380"),
        format!("jdbc:mysql://db/app?user=app&password={secret}"),
        format!("Server=db;Password={secret};Pooling=true"),
    ] {
        assert_known(&knowing("DATABASE", &value), &secret);
    }
    let escaped = knowing("URL", &format!("mongodb+srv://app:{secret}%40x@db"));
    assert_known(&escaped, &format!("{secret}@x"));
    assert_ordinary(
        &knowing("URL", "mysql://shopfront:shopfront@db"),
        "shopfront",
    );
}

#[test]
fn a_settings_file_is_read_in_the_usual_spellings() {
    let secret = random(32);
    for text in [
        format!("A=1\nexport DB_PASS=\"{secret}\" # ours\r\n"),
        format!("DB_PASS = {secret} # it's ours"),
        format!("# API_KEY='{secret}'"),
        format!("production:\n  secret_key_base: {secret}\n"),
        format!("{{\n  \"apiKey\": \"{secret}\",\n}}"),
        format!("//registry.example/:_authToken={secret}"),
        format!("DATABASE_URL=postgres://app:{secret}@db/app"),
        format!("{secret}\n"),
    ] {
        assert_known(&Secrets::from_file(&text), &secret);
    }
    let references = Secrets::from_file("API_KEY=${OTHER_KEY}\nURL=x://a:$DB_PASSWORD@b");
    assert_ordinary(&references, "${OTHER_KEY} $DB_PASSWORD");
}

#[test]
fn a_weak_value_keeps_no_file_out_of_a_commit() {
    for stock in ["postgres", "password", "true"] {
        assert_ordinary(&knowing("DB_PASS", stock), &format!("use({stock})"));
    }
    for guessable in [
        "swordfish",
        "dev_secret_2024",
        "your-api-key-goes-right-here",
    ] {
        let secrets = knowing("DB_PASS", guessable);
        assert_eq!(secrets.scrub(guessable), REDACTED);
        assert_eq!(secrets.found_in(guessable), [""; 0]);
    }
    for unique in ["hunter2hunter2", "purple-walrus-eats-nine-lamps"] {
        assert_known(&knowing("DB_PASS", unique), unique);
    }
}

#[test]
fn a_value_inside_another_leaves_nothing_of_it() {
    let mut secrets = knowing("A_KEY", &random(12));
    let longer = format!("{}{}", random(12), random(9));
    secrets.add(&longer);
    assert_eq!(secrets.scrub(&longer), REDACTED);
}

#[test]
fn a_credential_is_known_by_its_shape() {
    for credential in [
        format!("ghp_{}", random(36)),
        format!("sk-ant-api03-{}", random(90)),
        format!("sk_live_{}", random(24)),
        format!("AKIA{}", random(16).to_uppercase()),
        private_key("\n"),
        private_key("\\n"),
        private_key("\\n\" +\n    \""),
    ] {
        assert_known(&Secrets::default(), &credential);
    }
}

#[test]
fn a_likely_secret_is_scrubbed_and_keeps_no_file_out_of_a_commit() {
    let secrets = Secrets::default();
    let secret = random(20);
    for (template, value) in [
        ("postgres://app:{}@db/app", secret.clone()),
        ("amqp://me@corp:{}@mq", "p@ss!w0rd#".into()),
        ("https://me:{}@host", "pw".into()),
        ("SECRET_KEY_BASE={} rails s", secret.clone()),
        ("DB_PASS: '{}'", secret.clone()),
        ("{\"apiKey\": \"{}\"}", secret.clone()),
        ("Authorization: Bearer {}", secret.clone()),
        ("{}", format!("eyJ{0}.eyJ{0}.{0}", random(20))),
        ("{}", format!("ghp_{}", "x".repeat(36))),
        ("{}", format!("AKIA{}EXAMPLE", "IOSFODNN7")),
    ] {
        let text = template.replace("{}", &value);
        let scrubbed = secrets.scrub(&text);
        assert_eq!(scrubbed, template.replace("{}", REDACTED));
        assert_eq!(secrets.scrub(&scrubbed), scrubbed);
        assert_eq!(secrets.found_in(&text), [""; 0]);
    }
}

#[test]
fn ordinary_code_is_left_alone() {
    for code in [
        "password = \"example\"",
        "postgres://postgres:postgres@localhost",
        "f\"mysql://{user}:{password}@{host}\"",
        "redis://:$REDIS_PASSWORD@cache https://%s:%s@host",
        "http://localhost:8080/@me ssh://git@host:22/a",
        "<div class=\"sk-fading-circle-bounce-delay2\">",
        "task-list-of-things-to-do-now",
        "if line == \"-----BEGIN RSA PRIVATE KEY-----\" {",
        "API_KEY = os.environ[\"API_KEY\"]",
        "let token = base64_decode(raw); secret = self.oauth2Secret",
        "token: Sha256Token<T>, password: Option<String>",
        "TOKEN=${{ secrets.TOKEN }}",
        "cache_key = \"a1b2c3d4e5\"",
        "/home/me/app",
    ] {
        assert_ordinary(&Secrets::default(), code);
    }
}

#[test]
fn the_home_path_is_hidden_where_it_starts_a_path() {
    let home = HomePath::new(["/home/me/".into(), "/var/home/me".into()]);
    let secrets = Secrets::default().hiding(home);
    let text = "\"/home/me/a\" file:///home/me -I/var/home/me/b in /home/me.";
    assert_eq!(
        secrets.scrub(text),
        "\"$HOME/a\" file://$HOME -I$HOME/b in $HOME."
    );
    assert_eq!(secrets.found_in(text), [""; 0]);
    assert_ordinary(&secrets, "/home/meg src/home/me/a.rs");
    assert_eq!(HomePath::new(["/app".into()]).hide("/app/a"), "/app/a");
}
