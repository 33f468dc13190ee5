"""What the AMDGPU and PTX back ends share: checks, kernel entries and intrinsics."""
