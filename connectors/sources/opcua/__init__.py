"""The `opcua` source: present values on an OPC UA server."""
