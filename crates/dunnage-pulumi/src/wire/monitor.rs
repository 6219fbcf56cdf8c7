//! Pulumi's resource monitor, which a component registers its resources with.

use super::channel::Channel;
use super::messages::{
    InvokeResponse, RegisterResourceOutputsRequest, RegisterResourceRequest,
    RegisterResourceResponse, ResourceInvokeRequest, Struct,
};

pub struct Monitor(Channel);

impl Monitor {
    pub fn at(address: &str) -> Result<Monitor, String> {
        Channel::to(address)
            .map(Monitor)
            .ok_or_else(|| format!("{address:?} is not the address of Pulumi's monitor"))
    }

    /// It returns once Pulumi has created or updated the resource.
    pub async fn register(
        &self,
        request: RegisterResourceRequest,
    ) -> Result<RegisterResourceResponse, String> {
        let request = RegisterResourceRequest {
            accept_secrets: true,
            accept_resources: true,
            supports_partial_values: true,
            alias_specs: true,
            ..request
        };
        let path = "/pulumirpc.ResourceMonitor/RegisterResource";
        self.0.clone().call(path, request).await
    }

    pub async fn register_outputs(&self, urn: &str, outputs: Option<Struct>) -> Result<(), String> {
        let request = RegisterResourceOutputsRequest {
            urn: urn.into(),
            outputs,
        };
        let path = "/pulumirpc.ResourceMonitor/RegisterResourceOutputs";
        self.0.clone().call(path, request).await
    }

    pub async fn invoke(
        &self,
        token: &str,
        args: Option<Struct>,
    ) -> Result<Option<Struct>, String> {
        let request = ResourceInvokeRequest {
            tok: token.into(),
            args,
            accept_resources: true,
            ..ResourceInvokeRequest::default()
        };
        let path = "/pulumirpc.ResourceMonitor/Invoke";
        let reply: InvokeResponse = self.0.clone().call(path, request).await?;
        Ok(reply.r#return)
    }
}
