-- Tests of Lua's compiler, virtual machine and collector. Debian's source has no tests of its own.
-- What is printed must be the same from every build.

local function fails(pattern, f, ...)
  local ok, message = pcall(f, ...)
  assert(not ok and tostring(message):find(pattern), tostring(message))
end

local function eval(text) return assert(load(text, "=text"))() end

-- Every operator on every pair of values, folded by the compiler, with a constant on either side,
-- in registers, and as a condition. Each form has its own instructions, and all must agree.
do
  local values = {"0", "1", "-1", "7", "-128", "64", "100000", "0x7fffffffffffffff",
    "0x8000000000000000", "2.5", "-3.0", "1e308", "2^53", "'10'", "'a'", "nil", "true"}
  local function outcome(text)
    local ok, value = pcall(eval, text)
    return not ok and "error" or value ~= value and "nan" or tostring(value)
  end
  for op in ("+ - * / // % ^ & | ~ << >> .. < <= > >= == ~= and or"):gmatch("%S+") do
    local results = {}
    for _, a in ipairs(values) do
      for _, b in ipairs(values) do
        local start = ("local a, b = %s, %s; return "):format(a, b)
        local folded = outcome(("return (%s) %s (%s)"):format(a, op, b))
        for _, form in ipairs{"a " .. op .. " b", ("a %s (%s)"):format(op, b), ("(%s) %s b"):format(a, op)} do
          assert(outcome(start .. form) == folded, start .. form)
          local truth = outcome(start .. "not (" .. form .. ") and 1 or 2")
          assert(truth == (({error = "error", ["nil"] = "1", ["false"] = "1"})[folded] or "2"))
        end
        results[#results + 1] = folded
      end
    end
    print(op, table.concat(results, " "))
  end
  assert(7 // 2 == 3 and -7 // 2 == -4 and -7 % 3 == 2 and 7 % -3 == -2 and 5.5 % -2 == -0.5)
  assert(1 << 63 == math.mininteger and -1 >> 1 == math.maxinteger and ~5 == -6 and -"2" == -2)
  assert(math.maxinteger < 2.0 ^ 63 and math.maxinteger + 0.0 == 2.0 ^ 63 and "a\0b" < "a\0c")
end

-- Literals and syntax errors.
assert("\65\x42\u{43}\z
        \a\b\f\n\r\t\v\\\"\'\
" == "ABC\7\8\12\10\13\9\11\92\34\39\10" and #"\u{7FFFFFFF}" == 6)
assert([==[
a]]b]==] == "a]]b" and 0x.8p1 == 1 and 1e2 == 100 and .5 == 0.5 --[[ long ]] and 0xA == 10)
assert(math.type(9223372036854775808) == "float" and eval("return\r\n[[\r\nx\n\ry]]") == "x\ny")
for _, text in ipairs{"x = = 1", "x = 'a", "x = [[a", "x = 1e", "x = '\\q'", "x = '\\300'", "goto l",
  "x = '\\xz'", "x = '\\u{110000000}'", "break", "::a:: ::a::", "local a <const> = 1; a = 2", "x = [=",
  "goto l; local a; ::l:: print(a)", "local a <big> = 1", "for i 1 do end", "if x then\n\n", "f(\1)",
  "function f() return ... end", "x = " .. ("("):rep(300), "local " .. ("a,"):rep(250) .. "a"} do
  local chunk, message = load(text, "=text")
  assert(not chunk, text)
  print(message)
end

-- Loops, jumps, closures and variable arguments.
do
  local sum, closures = 0, {}
  for i = 10, 1, -3 do sum = sum + i end
  for x = 0.5, 2, 0.25 do sum = sum + x end
  for _ = math.maxinteger - 1, math.huge do sum = sum + 1 end
  for _ = 1, 0 do sum = nil end
  assert(sum == 32.75)
  fails("step is zero", function() for _ = 1, 2, 0 do end end)
  fails("'for' limit", function() for _ = 1, {} do end end)
  local i = 0
  repeat
    i = i + 1
    local own = i
    if i % 2 == 0 then goto continue elseif i > 7 then break end
    closures[#closures + 1] = function() own = own + 10; return own end
    ::continue::
  until i > 100
  assert(#closures == 4 and closures[2]() == 13 and closures[2]() == 23 and closures[4]() == 17)
  local function count(n, ...) if n == 0 then return select("#", ...), ... end return count(n - 1, n, ...) end
  assert(count(200) == 200 and select(-1, count(3)) == 3 and #{count(5)} == 6 and #{(count(5))} == 1)
  local function down(n) while true do if n == 0 then return "end" end return down(n - 1) end end
  assert(down(1e6) == "end")
  local t, k = {}, 1
  k, t[k], t.x = 2, "a"
  assert(t[1] == "a" and k == 2)
  local constants = {}
  for n = 1, 70000 do constants[n] = n .. ".5, 's" .. n .. "'" end
  local big = eval("local t = {" .. table.concat(constants, ",") .. "}; t.last = #t; return t")
  assert(big.last == 140000 and big[139999] == 70000.5 and big[140000] == "s70000")
end

-- Tables: growth, shrinking and every kind of key.
do
  local t, keys, seen = {}, {true, 2.5, print, "k", ("long"):rep(20), -1, {}, 1 << 40, io.stdout}, 0
  for n, key in ipairs(keys) do t[key] = n end
  for n = 1000, 1, -1 do t[n + 0.0] = n end
  assert(#t == 1000 and t[("long"):rep(20)] == 5)
  for key in pairs(t) do seen, t[key] = seen + 1, nil end
  assert(seen == 1009 and next(t) == nil and #t == 0)
  for n = 1, 3000 do t["k" .. n], t["k" .. n // 2] = n, nil end
  assert(t.k3000 == 3000 and not t.k1500)
  fails("index is NaN", function() t[0 / 0] = 1 end)
  fails("'next'", next, t, "absent")
end

-- Metamethods, each of which yields, so that the interrupted instruction has to be finished.
do
  local meta = {}
  for name in ("add sub mul div mod pow unm idiv band bor bxor shl shr bnot concat len eq lt le index newindex call close"):gmatch("%S+") do
    meta["__" .. name] = function() return coroutine.yield(name) end
  end
  local a, b, names = setmetatable({}, meta), setmetatable({}, meta), {}
  for name in coroutine.wrap(function()
    local _ <close> = a
    local _ = {a + 1, 1 - a, a * 2.5, a / b, a % 2, a ^ 2, -a, a // 2, a & 1, 1 | a, a ~ b, a << 1,
      a >> 1, ~a, "x" .. a, #a, a == b, a < 1, 2.5 >= a, a.x, a[1], a[b], a(1)}
    a.x = 1
    a[1] = 1
  end) do names[#names + 1] = name end
  assert(table.concat(names, " ") == "add sub mul div mod pow unm idiv band bor bxor shl shr bnot"
    .. " concat len eq lt le index index index call newindex newindex close")
  local base = {greet = function(self) return self.name end}
  local child = setmetatable({name = "c"}, {__index = setmetatable({}, {__index = base}), __newindex = base})
  child.extra = 1
  assert(child:greet() == "c" and base.extra == 1 and rawget(child, "extra") == nil)
end

-- Errors, and the names that messages find for variables.
do
  local up
  fails("upvalue 'up'", function() return up.x end)
  fails("global 'absent'", function() absent() end)
  fails("field 'b'", function() local a = {}; return a.b.c end)
  fails("method 'm'", function() local a = {}; a:m() end)
  fails("concatenate a table value %(local 'a'%)", function() local a = {}; return "x" .. a end)
  fails("no integer representation", function() local a = 2.5; return a | 1 end)
  fails("compare two table values", function() return {} < {} end)
  fails("stack overflow", function() local function f() return 1 + f() end f() end)
  fails("overflow", function() local function f() return (("x"):gsub(".", f)) end f() end)
  assert(select(2, xpcall(error, function(e) return e.code end, {code = 5})) == 5)
  local order = {}
  local function closer(n) return setmetatable({}, {__close = function(_, e) order[#order + 1] = n .. e end}) end
  pcall(function() local _ <close> = closer(1); for _ in next, {1}, nil, closer(2) do error("!", 0) end end)
  assert(table.concat(order) == "2!1!")
  fails("non%-closable", function() local _ <close> = 1 end)
end

-- Coroutines.
do
  local co = coroutine.create(function(a)
    assert(coroutine.isyieldable() and not select(2, coroutine.running()))
    local _, message = pcall(function() error(coroutine.yield(a + 1), 0) end)
    local _ <close> = setmetatable({}, {__close = function() error("closing", 0) end})
    coroutine.yield(message)
  end)
  assert(select(2, coroutine.resume(co, 1)) == 2 and select(2, coroutine.resume(co, "e")) == "e")
  assert(coroutine.status(co) == "suspended" and select(2, coroutine.close(co)) == "closing")
  assert(coroutine.status(co) == "dead" and not coroutine.resume(co))
  fails("outside a coroutine", coroutine.yield)
  fails("boom", coroutine.wrap(function() error("boom") end))
  fails("C%-call boundary", coroutine.wrap(function() table.sort({1, 2}, coroutine.yield) end))
end

-- The collector, in both modes: weak tables, finalizers, and old objects that point to new ones.
for _, mode in ipairs{"generational", "incremental"} do
  collectgarbage(mode)
  local kept, finalized, old, latest = {}, 0, {}, nil
  local values, keys, both = setmetatable({}, {__mode = "v"}), setmetatable({}, {__mode = "k"}), setmetatable({}, {__mode = "kv"})
  local function churn(n)
    local object = setmetatable({n}, {__gc = function() finalized = finalized + 1 end})
    values[n], keys[object], both[object] = {}, {object}, object
    old[n % 100], latest = {tostring(n)}, coroutine.wrap(function() coroutine.yield(n) end)
    assert(latest() == n)
    if n % 1000 == 0 then kept[#kept + 1] = object end
  end
  for n = 1, 20000 do churn(n) end
  collectgarbage()
  collectgarbage()
  local left = 0
  for object, value in pairs(keys) do left = left + 1; assert(value[1] == object and both[object]) end
  assert(left == 20 and finalized == 19980 and next(values) == nil and old[7][1] == "19907")
  collectgarbage("stop")
  assert(not collectgarbage("isrunning") and collectgarbage("count") > 0)
  collectgarbage("restart")
  collectgarbage("step", 10)
end

-- Binary chunks.
for _, strip in ipairs{false, true} do
  local chunk = string.dump(function(n) return function() return n * 2.5, ("s"):rep(2), 1 << 40, nil end end, strip)
  assert(load(chunk, "chunk", "b")(2)() == 5 and not load(chunk, "chunk", "t"))
  assert(select(2, load(chunk:sub(1, -5))):find("truncated"))
end

print("language: passed")
