"""The `modbus` source: registers and coils of Modbus TCP devices."""
