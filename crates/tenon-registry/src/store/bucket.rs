//! Reaches an S3 bucket as the `AWS_` variables say.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, RetryConfig};
use tenon_model::{Code, Diagnostic};

/// Somebody is waiting, so a bucket that is down has to be reported in seconds.
const RETRIES: usize = 4;
const RETRYING: Duration = Duration::from_secs(30);

/// `place` is the bucket's name, and perhaps a prefix after a slash.
pub(super) fn open(place: &str, environment: &BTreeMap<String, String>) -> Result<Arc<dyn ObjectStore>, Diagnostic> {
    let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
    let refuse = |message: String, help: &str| Diagnostic::error(Code::Registry, message).help(help);
    if bucket.is_empty() || !bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte)) {
        return Err(refuse("the store's URL does not name a bucket".to_owned(), "write it as s3://BUCKET/PREFIX"));
    }
    let settings = environment.iter().filter(|(name, value)| name.starts_with("AWS_") && !value.trim().is_empty());
    let builder = settings
        .filter_map(|(name, value)| Some((name.to_ascii_lowercase().parse().ok()?, value.trim())))
        .fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value));
    // With none of these the library would turn to the instance's metadata service, and off EC2 hang on that.
    let sources: [&[Key]; 5] = [
        &[Key::AccessKeyId],
        &[Key::WebIdentityTokenFile, Key::RoleArn],
        &[Key::ContainerCredentialsRelativeUri],
        &[Key::ContainerCredentialsFullUri, Key::ContainerAuthorizationTokenFile],
        &[Key::MetadataEndpoint],
    ];
    if !sources.iter().any(|keys| keys.iter().all(|key| builder.get_config_value(key).is_some())) {
        let help = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; or, for an instance's role, AWS_METADATA_ENDPOINT";
        return Err(refuse(format!("there are no credentials for s3://{bucket}"), help));
    }
    let endpoint = builder.get_config_value(&Key::S3Endpoint).or(builder.get_config_value(&Key::Endpoint));
    let endpoint = endpoint.map(|text| url::Url::parse(&text).ok().filter(|url| url.scheme().starts_with("http")));
    if endpoint == Some(None) {
        return Err(refuse("the S3 endpoint is not a URL".to_owned(), "start AWS_ENDPOINT_URL with https://"));
    }
    let built = builder
        .with_bucket_name(bucket)
        .with_allow_http(endpoint.flatten().is_some_and(|url| url.scheme() == "http"))
        .with_retry(RetryConfig { max_retries: RETRIES, retry_timeout: RETRYING, ..RetryConfig::default() })
        .build();
    let objects =
        built.map_err(|error| refuse(format!("cannot use s3://{bucket}: {error}"), "check the AWS_ variables"))?;
    Ok(Arc::new(PrefixStore::new(objects, prefix)))
}
