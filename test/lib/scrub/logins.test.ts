import { it } from "vitest";
import { expectScrubbed, R } from "./support.ts";

const GENERATED = ["q7Zr2LmX9vTb4Kc8WpN3", "3f9a2c1d7e5b48a6c0d1e2f3a4b5c6d7e8f90a1b", "s.Xk3Lm9Qw2Er7Ty4Ui8Op1As"];
const UUID = "7c9e6679-7425-40de-944b-e07fc1f90ae7";
const BASE64 = "Zm9v+2Jh7mJ/eHF1dXg5c3R1ZmY=";

function expectGone(place: string, values: string[]) {
  for (const value of values) expectScrubbed(place.replace("§", value), place.replace("§", R));
}

it.each([
  "vault login §",
  "$ vault login -no-print '§'",
  'cd infra && vault login -address https://vault:8200 "§" && make',
  "vault login \\\n  -no-print \\\n  § > /dev/null",
  "bao login -method=token §",
  "vault operator unseal §",
  "vault token lookup §",
  "cargo login --registry crates2 §",
  "wandb login --relogin --host https://wandb.example.com §",
  "snyk auth §",
  "ngrok config add-authtoken §",
  "nuget setApiKey § -Source https://feed.example.com",
  "cf auth admin §",
  "poetry config pypi-token.pypi §",
  "poetry config http-basic.private ci §",
  "composer config -g github-oauth.github.com §",
  "mc alias set local http://localhost:9000 admin §",
  "echo § | gh auth login --with-token",
  "printf '%s' '§' | vault login -",
])("removes any secret in %j", (place) => expectGone(place, [...GENERATED, UUID, BASE64, "Winter2025!"]));

it.each([
  "acmectl login §",
  "./tool auth login --quiet §",
  "tool signin me@example.com §",
  "tool login --user deploy2bot4ci7x9z1 § --verbose",
  "gh auth login --with-token <<< '§'",
  "aws configure set aws_secret_access_key §",
  "npm config set //registry.example.com/:_authToken §",
  "doppler configure set token §",
])("removes a generated one in %j", (place) => expectGone(place, [...GENERATED, UUID, BASE64]));

it.each(["vault login §", "make up; vault login § | tee log", "cf auth admin §"])(
  "removes a plain word that is all that %j was given",
  (place) => expectGone(place, ["myroot", "dev-only-token"]),
);

it("removes all of a password that holds the shell's own characters", () => {
  expectGone('cf auth admin "§" && cf apps', ["p4(ss) #w;rd&|"]);
  expectGone("cf auth admin § # for now", ["p4#ss"]);
});

it.each([
  "vault login $(cat token)",
  "vault login # 2nd try",
  "vault login",
  "vault login -",
  "vault login $VAULT_TOKEN",
  'vault login "$(cat token)"',
  "vault login <token>",
  "vault login TOKEN",
  "vault login -method=oidc role=dev",
  "vault login -method userpass username=me2",
  "vault login 2>&1",
  "vault auth enable approle",
  "vault login failed",
  "Run vault login again, then retry.",
  "cargo login is needed first",
  "docker login registry-1.eu2.example3.com:5000",
  "docker login 123456789012.dkr.ecr.us-east-1.amazonaws.com",
  "pulumi login s3://state-4f9a2c1d7e5b48a6",
  "gcloud auth login dev2024team1a@example.com",
  `az login --tenant ${UUID}`,
  "git commit -m 'Fix login in handleOAuth2Callback'",
  "Fix login fix-oauth2-redirect-loop",
  "the login test in src/auth/v2a/login3b.test.ts passed",
  "Merged the login fix as 3f9a2c1d7e5b48a6c0d1e2f3a4b5c6d7e8f90a1b",
  "echo yes | az login",
])("leaves %j alone", (text) => expectScrubbed(text, text));
