//! Roles and their module permissions.

use serde_json::{Value, json};

use super::auth::Identity;
use super::call::{Answer, Object, items, merged};
use super::ids;
use super::records::table::{Depth, Store};

pub const RIGHTS: [&str; 5] = ["canRead", "canCreate", "canUpdate", "canDelete", "canExecute"];

pub fn permissions<'a>(store: &'a Store, role: &str) -> &'a [Value] {
    let role = store.table("roles").find("name", role);
    role.and_then(|role| role.get("modulePermissions")).map_or(&[], items)
}

pub fn grants(store: &Store, identity: Identity, module: &str, right: &str) -> bool {
    let held = permissions(store, identity.role());
    held.iter().any(|permission| permission["module"]["type"] == module && permission[right] == true)
}

/// Turns the permissions of a write, which replace all earlier ones, into the form that reads show.
pub fn complete_permissions(store: &Store, role: &mut Object) -> Result<(), Answer> {
    let Some(Value::Array(permissions)) = role.get_mut("modulePermissions") else { return Ok(()) };
    for permission in permissions {
        let link = &permission["module"];
        let unknown = || Answer::invalid(format!("Expected the IRI of a published module, got {link}"));
        let module = store.follow("modules", link).ok_or_else(unknown)?;
        let uuid = ids::uuid(&format!("permission {permission}"));
        let head = json!({"@id": ids::iri("module_permissions", &uuid), "@type": "ModulePermission"});
        let tail = json!({"module": store.render("modules", module, Depth::Embedded), "uuid": uuid});
        *permission = merged(merged(head, permission.take()), tail);
    }
    Ok(())
}

/// Removes every role's permission for a module that no longer exists.
pub fn revoke(store: &mut Store, module: &str) {
    let roles = store.table_mut("roles");
    let uuids: Vec<String> = roles.rows().map(|role| super::call::text(role, "uuid").to_owned()).collect();
    for uuid in uuids {
        if let Some(Value::Array(held)) =
            roles.get_mut(&uuid).and_then(|role| role.get_mut("modulePermissions"))
        {
            held.retain(|permission| permission["module"]["type"] != module);
        }
    }
}
